//! The working files: puts a tree in place, and reads back what an agent made of it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use super::loan::{KEPT, change_owner};
use super::repository::lay_out;
use super::snapshot::{Snapshot, Tracked, remove};
use super::submodules::MODULES;
use super::{Author, Git, Workspace};
use crate::contract::REPORTS;
use crate::ids::{Revision, TreeId};
use crate::sandbox::Account;

/// What tools leave behind and nobody means to commit, even where `.gitignore` forgets it.
const LITTER: [&str; 8] = [
    REPORTS,
    "__pycache__/",
    ".pytest_cache/",
    ".venv/",
    "*.egg-info/",
    "node_modules/",
    ".gradle/",
    ".DS_Store",
];
/// A folder with this file declares itself a cache, as Cargo's `target` does.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// Compilers' and package managers' caches, in the checkout and in the home folder.
const BUILD_OUTPUT: &str = "target";
const HOME_CACHES: [&str; 6] = [
    ".cache/go-build",
    "Library/Caches/go-build",
    ".cargo",
    ".gradle",
    ".m2",
    ".npm",
];

/// The checkout and the home folder as set-up left them.
pub(super) struct Baseline {
    checkout: Snapshot,
    home: Snapshot,
    modules: Snapshot,
}

/// How the working files differ from the index.
#[derive(Default)]
struct Status {
    changed: Vec<PathBuf>,
    new: Vec<PathBuf>,
}

impl Workspace {
    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        self.repository.git(arguments).work_tree(&self.root)
    }

    /// Keeps files that match these paths or globs out of every commit, unless they are tracked already.
    pub fn exclude<'a>(&self, reports: impl Iterator<Item = &'a str>) -> Result<()> {
        let anchored = reports.map(|path| format!("/{}", path.trim_start_matches("./")));
        let lines: Vec<_> = LITTER
            .map(String::from)
            .into_iter()
            .chain(anchored)
            .collect();
        Ok(fs::write(
            self.repository.directory.join("info/exclude"),
            lines.join("\n"),
        )?)
    }

    /// Makes the tracked files those of `tree`, which descends from `base`. Ignored files stay as they are.
    pub async fn check_out(&self, base: &Revision, tree: &TreeId) -> Result<()> {
        self.undo_edits(tree).await?;
        if self.baseline.is_some() {
            for stray in self.status().await?.new {
                remove(&self.root.join(stray))?;
            }
        }
        self.show_to_git(base, tree).await
    }

    /// Takes what now lies outside the tracked files as the state that every clean checkout returns to.
    pub async fn keep_baseline(&mut self) -> Result<()> {
        let (backups, tracked) = (self.private_folder("baseline")?, self.tracked().await?);
        let modules = self.modules();
        let take = |root, name, tracked| {
            Snapshot::take(root, backups.join(name), tracked, self.account.clone())
        };
        let nothing = Tracked::default();
        self.baseline = Some(Baseline {
            checkout: take(&self.root, "checkout", &tracked)?,
            home: take(&self.home, "home", &nothing)?,
            modules: take(&modules, "modules", &nothing)?,
        });
        Ok(())
    }

    /// Undoes all that happened since the baseline and drops it, so that set-up can run for another contract.
    pub async fn forget_baseline(&mut self, base: &Revision) -> Result<()> {
        if self.baseline.is_some() {
            self.check_out_clean(base, &base.tree).await?;
            self.baseline = None;
        }
        Ok(())
    }

    /// Adds the build caches to the baseline. Call it only when nothing but the base's code has run since a
    /// clean checkout.
    pub async fn keep_caches(&mut self) -> Result<()> {
        let tracked = self.tracked().await?;
        if let Some(baseline) = &mut self.baseline {
            // Only Cargo's: Maven's `target` keeps the classes of tests that were removed.
            if self
                .root
                .join(BUILD_OUTPUT)
                .join(".rustc_info.json")
                .exists()
            {
                baseline.checkout.update(&[BUILD_OUTPUT], &tracked)?;
            }
            baseline.home.update(&HOME_CACHES, &Tracked::default())?;
        }
        Ok(())
    }

    /// Makes files newer than any cache. An agent can backdate one, and Cargo would then not build it again.
    pub fn touch<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        for path in paths.map(Path::new).filter(|path| self.is_real_file(path)) {
            let (now, flag) = (TimeSpec::UTIME_NOW, UtimensatFlags::NoFollowSymlink);
            utimensat(AT_FDCWD, &self.root.join(path), &now, &now, flag)?;
        }
        Ok(())
    }

    /// Like [`Self::check_out`], but nothing that a process did since the baseline survives.
    pub async fn check_out_clean(&mut self, base: &Revision, tree: &TreeId) -> Result<()> {
        self.undo_edits(tree).await?;
        self.restore_baseline().await?;
        empty(&self.temp)?;
        let reports = self.root.join(REPORTS);
        if fs::create_dir(&reports).is_ok() {
            Account::give(self.account.as_ref(), &reports)?;
        }
        self.show_to_git(base, tree).await
    }

    pub(super) async fn restore_baseline(&mut self) -> Result<()> {
        let tracked = self.tracked().await?;
        if let Some(baseline) = &mut self.baseline {
            baseline.checkout.restore(&tracked)?;
            baseline.home.restore(&Tracked::default())?;
            make_real(&self.root.join(".git"))?;
            make_real(&self.root.join(".git").join(MODULES))?;
            baseline.modules.restore(&Tracked::default())?;
        }
        Ok(())
    }

    /// The working files as a tree, without what was lying there before the agent started.
    pub async fn capture(&self) -> Result<TreeId> {
        let mut status = self.status().await?;
        // Git lists a repository inside the checkout as one folder, and would commit a pointer to nowhere.
        while let Some(nested) = status
            .new
            .iter()
            .find(|path| path.as_os_str().as_bytes().ends_with(b"/"))
        {
            remove(&self.root.join(nested).join(".git"))?;
            status = self.status().await?;
        }
        self.stage(status).await
    }

    /// Like [`Self::capture`], but it changes nothing, so an agent can go on working afterwards.
    pub async fn peek(&self) -> Result<TreeId> {
        let (index, kept) = (
            self.repository.directory.join("index"),
            self.repository.directory.join("index.kept"),
        );
        fs::hard_link(&index, &kept)?;
        // Also when this is cancelled: a file that the agent goes on to ignore must not stay staged, and a git that
        // is killed leaves its lock.
        let _restore = scopeguard::guard((), |()| {
            drop((
                fs::rename(&kept, &index),
                fs::remove_file(&kept),
                fs::remove_file(index.with_extension("lock")),
            ));
        });
        let mut status = self.status().await?;
        status
            .new
            .retain(|path| !path.as_os_str().as_bytes().ends_with(b"/"));
        self.stage(status).await
    }

    async fn stage(&self, status: Status) -> Result<TreeId> {
        // A path that is now a folder, or lies behind a link, can only be dropped by force.
        let (present, gone): (Vec<_>, Vec<_>) = status
            .changed
            .into_iter()
            .partition(|path| self.is_real_file(path));
        self.update_index("--force-remove", gone).await?;
        self.update_index("--add", present.into_iter().chain(status.new).collect())
            .await?;
        Ok(TreeId(self.git(&["write-tree"]).text().await?))
    }

    async fn update_index(&self, action: &str, paths: Vec<PathBuf>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input = paths
            .iter()
            .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"])
            .collect::<Vec<_>>()
            .concat();
        self.git(&["update-index", action, "--replace", "-z", "--stdin"])
            .input(input)
            .run()
            .await
    }

    fn is_real_file(&self, path: &Path) -> bool {
        let is_folder = |path: &Path| {
            self.root
                .join(path)
                .symlink_metadata()
                .map(|it| it.is_dir())
        };
        is_folder(path).is_ok_and(|it| !it)
            && path
                .ancestors()
                .skip(1)
                .all(|it| is_folder(it).unwrap_or(false))
    }

    async fn status(&self) -> Result<Status> {
        let mut status = Status::default();
        // Until there is a baseline, all that is untracked was there already.
        let untracked = if self.baseline.is_some() {
            "--untracked-files=all"
        } else {
            "--untracked-files=no"
        };
        // Looking inside a submodule would run git under settings that an agent can write.
        let options = [untracked, "--no-renames", "--ignore-submodules=all"];
        let git = self.git(&[&["status", "--porcelain", "-z"], &options[..]].concat());
        // Git would note a file as clean whose content is the same, although a job has made it unreadable.
        let git = git.env(
            "GIT_OPTIONAL_LOCKS",
            if self.baseline.is_some() { "0" } else { "1" },
        );
        git.records(0, |entry| match entry {
            [b'?', b'?', b' ', path @ ..] => status.new.push(to_path(path).to_owned()),
            [_, state, b' ', path @ ..] if *state != b' ' => {
                status.changed.push(to_path(path).to_owned())
            }
            _ => {}
        })
        .await?;
        let caches: Vec<_> = status
            .new
            .iter()
            .filter(|it| it.ends_with(CACHE_TAG))
            .cloned()
            .collect();
        let caches: Vec<_> = caches
            .iter()
            .filter_map(|tag| tag.parent().filter(|it| it != &Path::new("")))
            .collect();
        status.new.retain(|path| {
            let was_there = self
                .baseline
                .as_ref()
                .is_some_and(|baseline| baseline.checkout.holds(path));
            !was_there && !caches.iter().any(|cache| path.starts_with(cache))
        });
        Ok(status)
    }

    async fn tracked(&self) -> Result<Tracked> {
        let mut tracked = Tracked::default();
        // A submodule's files are dependencies, and git would not notice a link in its place.
        let each = |entry: &[u8]| {
            let path = entry
                .splitn(2, |&byte| byte == b'\t')
                .nth(1)
                .filter(|_| !entry.starts_with(b"160000"));
            path.into_iter()
                .for_each(|path| tracked.insert(to_path(path)));
        };
        self.git(&["ls-files", "-z", "--stage"])
            .records(0, each)
            .await?;
        Ok(tracked)
    }

    /// Makes the tracked files those of `tree`, and touches nothing else.
    pub async fn undo_edits(&self, tree: &TreeId) -> Result<()> {
        let list = [
            "diff-index",
            "-z",
            "--name-only",
            "--ignore-submodules=all",
            &tree.0,
        ];
        let (written, staged) =
            tokio::try_join!(self.git(&list).fields(), self.git(&["write-tree"]).text())?;
        if written.is_empty() && staged == tree.0 {
            return Ok(());
        }
        self.repository
            .with_downloads(self.git(&["read-tree", "--reset", "-u", &tree.0]))
            .run()
            .await?;
        if self.account.is_some() && !written.is_empty() {
            for file in written
                .iter()
                .map(|path| to_path(path))
                .filter(|path| self.is_real_file(path))
            {
                for path in file.ancestors().filter(|path| path.parent().is_some()) {
                    Account::give(self.account.as_ref(), &self.root.join(path))?;
                }
            }
            self.git(&["update-index", "-q", "--ignore-submodules", "--refresh"])
                .run()
                .await?;
        }
        Ok(())
    }

    /// Gives the checkout a new disposable `.git` in which `tree` is committed, so that git works as usual there.
    async fn show_to_git(&self, base: &Revision, tree: &TreeId) -> Result<()> {
        let head = if *tree == base.tree {
            base.commit.clone()
        } else {
            self.repository
                .commit(
                    tree,
                    std::slice::from_ref(&base.commit),
                    &Author::galley(),
                    "Work so far",
                )
                .await?
        };
        let (view, own) = (self.root.join(".git"), &self.repository.directory);
        make_real(&view)?;
        empty(&view)?;
        lay_out(&view, own, &head.0)?;
        fs::write(view.join("packed-refs"), &self.tags)?;
        for file in ["config", "index", "info/exclude"] {
            fs::copy(own.join(file), view.join(file))?;
        }
        if self.lacks_submodules.take() {
            self.clone_submodules().await?;
        }
        if let Some(account) = &self.account {
            for entry in disposable(&view)? {
                change_owner(&entry, account.uid, account.gid)?;
            }
        }
        Ok(())
    }
}

/// A job that runs as Galley's own user can leave a link in a folder's place.
fn make_real(folder: &Path) -> Result<()> {
    if folder.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
        fs::remove_file(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

fn to_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The entries of `folder`, other than a borrowed checkout's real git directory and those of submodules.
fn disposable(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<Vec<_>, _>>()?;
    let stays = |path: &Path| {
        [KEPT, MODULES]
            .iter()
            .any(|name| path.ends_with(Path::new(".git").join(name)))
    };
    Ok(paths.into_iter().filter(|path| !stays(path)).collect())
}

fn empty(folder: &Path) -> Result<()> {
    Ok(disposable(folder)?
        .iter()
        .try_for_each(|path| remove(path))?)
}
