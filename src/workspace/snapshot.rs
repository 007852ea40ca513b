//! Remembers the files that git does not track, and puts them back exactly.
//!
//! Dependencies and caches live there. Earlier steps of a workflow may have installed them, so they cannot be made
//! again; and an agent may have patched them, so they cannot be trusted as they stand.
//!
//! Snapshots of one place share the files that they have in common. So a further one costs only what differs, and so
//! does going from one to another.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::disk;
use super::stamps::{self, Stamp, StampedFile, Stamps};
use super::tracked::Tracked;
use crate::ids::TreeId;
use crate::sandbox::Account;

/// A copy of the untracked files in one folder, and below it. It never changes, and is cheap to clone.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// `None` for a folder that git looks after.
    mode: Option<u32>,
    entries: Arc<HashMap<OsString, Saved>>,
}

#[derive(Clone)]
enum Saved {
    File(Arc<SavedFile>),
    Folder(Snapshot),
}

struct SavedFile {
    /// The folder that holds the copy, under the file's own path.
    backup: Arc<Path>,
    /// The stamp that a file with this content last had in its place.
    stamp: Mutex<Stamp>,
}

impl Snapshot {
    /// Whether the untracked file or folder at `path` is saved.
    pub fn holds(&self, path: &Path) -> bool {
        let mut names = path.iter();
        let Some(name) = names.next() else {
            return self.mode.is_some();
        };
        match self.entries.get(name) {
            Some(Saved::Folder(folder)) => folder.holds(names.as_path()),
            Some(Saved::File(_)) => names.next().is_none(),
            None => false,
        }
    }

    pub fn holds_any_file(&self) -> bool {
        self.entries.values().any(|saved| match saved {
            Saved::File(_) => true,
            Saved::Folder(folder) => folder.holds_any_file(),
        })
    }

    /// This snapshot with the folder at `path` as `other` has it, if `other` has one.
    pub fn with_folder_of(&self, other: &Self, path: &Path) -> Self {
        let mut names = path.iter();
        let Some(name) = names.next() else {
            return other.clone();
        };
        let Some(Saved::Folder(theirs)) = other.entries.get(name) else {
            return self.clone();
        };
        let ours = match self.entries.get(name) {
            Some(Saved::Folder(ours)) => ours.clone(),
            _ => Self {
                mode: theirs.mode,
                entries: Arc::default(),
            },
        };
        let folder = ours.with_folder_of(theirs, names.as_path());
        let mut joined = self.clone();
        Arc::make_mut(&mut joined.entries).insert(name.into(), Saved::Folder(folder));
        joined
    }
}

impl Saved {
    /// Whether both are the very same copy.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => Arc::ptr_eq(one, other),
            (Self::Folder(one), Self::Folder(other)) => {
                one.mode == other.mode && Arc::ptr_eq(&one.entries, &other.entries)
            }
            _ => false,
        }
    }

    fn is_in_place(&self, metadata: &Metadata) -> bool {
        match self {
            Self::File(file) => file.stamp() == Stamp::of(metadata),
            // A folder's times and size follow its entries, which have stamps of their own.
            Self::Folder(folder) => folder.mode == Some(metadata.mode()),
        }
    }
}

impl SavedFile {
    fn stamp(&self) -> Stamp {
        *self.stamp.lock().expect("no holder panics")
    }

    fn set_stamp(&self, stamp: Stamp) {
        *self.stamp.lock().expect("no holder panics") = stamp;
    }
}

/// What a folder was made to hold.
struct Contents {
    /// The entries of its snapshot, unless there are none. They are only compared, and must not keep copies in use.
    saved: Option<Weak<HashMap<OsString, Saved>>>,
    tracked: Tracked,
}

impl Contents {
    fn new(snapshot: &Snapshot, tracked: &Tracked) -> Self {
        let has_entries = !snapshot.entries.is_empty();
        Self {
            saved: has_entries.then(|| Arc::downgrade(&snapshot.entries)),
            tracked: tracked.clone(),
        }
    }

    fn is(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|side| side.saved.as_ref().map(Weak::as_ptr));
        ours == theirs && self.tracked.tree() == other.tracked.tree()
    }
}

type FolderStamps = Stamps<Contents>;

/// What is known to be as it was after the last restore. It holds until a job runs.
#[derive(Default)]
pub struct Survey {
    stamps: Option<FolderStamps>,
    /// The tree that was checked out then, if not one of its files has been touched.
    pub intact_tree: Option<TreeId>,
}

/// A folder of which snapshots are taken.
pub struct Place {
    root: PathBuf,
    /// Who gets the files that are brought back.
    account: Option<Account>,
    /// Whether `root` is a checkout, whose `.git` is looked after elsewhere.
    has_git: bool,
    /// How the last restore left it.
    stamps: Option<FolderStamps>,
}

impl Place {
    pub fn new(root: &Path, account: Option<&Account>) -> Self {
        Self {
            root: root.to_owned(),
            account: account.cloned(),
            has_git: root.join(".git").exists(),
            stamps: None,
        }
    }

    /// Finds what has changed since the last restore.
    pub fn survey(&mut self, interrupt: &CancellationToken) -> Result<Survey> {
        let Some(mut stamps) = self.stamps.take() else {
            return Ok(Survey::default());
        };
        let are_tracked_intact = stamps.look(&self.root, interrupt)?;
        let tree = stamps.contents.tracked.tree();
        Ok(Survey {
            intact_tree: (tree.filter(|_| are_tracked_intact)).map(|id| TreeId(id.into())),
            stamps: Some(stamps),
        })
    }

    /// Removes what is neither in `snapshot` nor `tracked`, and brings back what was changed or removed. The tracked
    /// files have to be in place. It skips each folder that `survey` found as it should be.
    pub fn restore(
        &mut self,
        snapshot: &Snapshot,
        tracked: &Tracked,
        survey: Survey,
        interrupt: &CancellationToken,
    ) -> Result<()> {
        let restoring = Restoring {
            place: self,
            interrupt,
        };
        let stamps = restoring.restore(Path::new(""), snapshot, tracked, survey.stamps)?;
        // The top itself is listed every time.
        let is_trusted = stamps.is_empty() || stamps::wait_for_tick(&self.root);
        self.stamps = is_trusted.then_some(stamps);
        Ok(())
    }

    /// Has `touch` give each of `paths` a new time, which then does not count as a change.
    pub fn touch(&mut self, paths: &[PathBuf], touch: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let mut stamps = self.stamps.take();
        for path in paths {
            let file = self.root.join(path);
            let before = Stamp::at(&file);
            touch(path)?;
            if let (Some(stamps), Ok(before), Ok(after)) = (&mut stamps, before, Stamp::at(&file)) {
                stamps.renew(path, before, after);
            }
        }
        self.stamps = stamps.filter(|_| paths.is_empty() || stamps::wait_for_tick(&self.root));
        Ok(())
    }

    /// The folders at or below `tops` in which nothing has changed since the last restore.
    pub fn intact_folders(&self, tops: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        match &self.stamps {
            Some(stamps) => stamps.intact_folders(&self.root, tops),
            None => Ok(HashSet::new()),
        }
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<DirEntry>> {
        let listing = fs::read_dir(self.root.join(folder))?;
        let mut entries = listing.collect::<io::Result<Vec<_>>>()?;
        if self.has_git && folder.as_os_str().is_empty() {
            entries.retain(|entry| entry.file_name() != ".git");
        }
        Ok(entries)
    }
}

/// Which files to save.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    All,
    /// Those in these folders, which are relative to the place's root.
    Folders(&'a [&'a str]),
}

impl Part<'_> {
    /// Whether `path` lies in this part, or on the way to it.
    fn touches(self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Folders(folders) => folders
                .iter()
                .any(|folder| path.starts_with(folder) || Path::new(folder).starts_with(path)),
        }
    }
}

/// The taking of one snapshot. Its paths are relative to the place's root.
pub struct Saving<'a> {
    pub place: &'a Place,
    pub part: Part<'a>,
    /// A new folder for the copies. The snapshot holds a clone for as long as it needs one of them.
    pub backup: Arc<Path>,
    pub copies: &'a Copies,
    pub interrupt: &'a CancellationToken,
}

/// The copies that were made at one moment of files with several names, by device and inode. pnpm and uv link all that
/// they install to their stores, which would otherwise double the copying.
#[derive(Default)]
pub struct Copies(RefCell<HashMap<(u64, u64), PathBuf>>);

impl Copies {
    /// Copies `entry` to `copy`, or links that to the copy of another of its names. No copy is ever written to.
    fn make(&self, entry: &DirEntry, copy: &Path, interrupt: &CancellationToken) -> Result<()> {
        let metadata = entry.metadata()?;
        if metadata.is_file() && metadata.nlink() > 1 {
            let file = (metadata.dev(), metadata.ino());
            let other = self.0.borrow_mut().insert(file, copy.to_owned());
            if other.is_some_and(|other| fs::hard_link(other, copy).is_ok()) {
                return Ok(());
            }
        }
        disk::copy(&entry.path(), copy, interrupt)
    }
}

impl Saving<'_> {
    /// The part as it is now, without `.git` and what is `tracked`, and the rest as `earlier` has it.
    pub fn save(&self, earlier: &Snapshot, tracked: &Tracked) -> Result<Snapshot> {
        self.save_folder(Path::new(""), earlier, tracked)
    }

    fn save_folder(
        &self,
        folder: &Path,
        earlier: &Snapshot,
        tracked: &Tracked,
    ) -> Result<Snapshot> {
        let mut entries = HashMap::clone(&earlier.entries);
        entries.retain(|name, _| !self.part.touches(&folder.join(name)));
        for entry in self.place.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let path = folder.join(&name);
            if self.part.touches(&path)
                && let Some(saved) =
                    self.save_entry(&path, &entry, earlier.entries.get(&name), tracked)?
            {
                entries.insert(name, saved);
            }
        }
        let is_unchanged = entries.len() == earlier.entries.len()
            && (entries.iter())
                .all(|(name, saved)| earlier.entries.get(name).is_some_and(|old| old.is(saved)));
        Ok(Snapshot {
            mode: None,
            entries: if is_unchanged {
                earlier.entries.clone()
            } else {
                Arc::new(entries)
            },
        })
    }

    fn save_entry(
        &self,
        path: &Path,
        entry: &DirEntry,
        earlier: Option<&Saved>,
        tracked_beside_it: &Tracked,
    ) -> Result<Option<Saved>> {
        let kind = entry.file_type()?;
        let tracked = tracked_beside_it.get(&entry.file_name(), kind.is_dir());
        if kind.is_dir() {
            let earlier = match earlier {
                Some(Saved::Folder(folder)) => folder,
                _ => &Snapshot::default(),
            };
            let mut folder =
                self.save_folder(path, earlier, tracked.unwrap_or(&Tracked::default()))?;
            if tracked.is_none() {
                folder.mode = Some(entry.metadata()?.mode());
            }
            return Ok(Some(Saved::Folder(folder)));
        }
        if tracked.is_some() || !(kind.is_file() || kind.is_symlink()) {
            return Ok(None);
        }
        let file = self.save_file(path, entry, earlier);
        let file = file.with_context(|| format!("cannot save {}", path.display()))?;
        Ok(Some(Saved::File(file)))
    }

    fn save_file(
        &self,
        path: &Path,
        entry: &DirEntry,
        earlier: Option<&Saved>,
    ) -> Result<Arc<SavedFile>> {
        let stamp = Stamp::of(&entry.metadata()?);
        if let Some(Saved::File(earlier)) = earlier {
            let known = earlier.stamp();
            // `npm ci` writes every package anew, and nearly all of them as they were.
            let may_be_alike = known.mode == stamp.mode && known.size == stamp.size;
            if known == stamp
                || (may_be_alike
                    && disk::have_same_content(&entry.path(), &earlier.backup.join(path))?)
            {
                earlier.set_stamp(stamp);
                return Ok(earlier.clone());
            }
        }
        let copy = self.backup.join(path);
        fs::create_dir_all(copy.parent().unwrap_or(&self.backup))?;
        self.copies.make(entry, &copy, self.interrupt)?;
        Ok(Arc::new(SavedFile {
            backup: self.backup.clone(),
            stamp: Mutex::new(stamp),
        }))
    }
}

/// The putting back of one snapshot. Its paths are relative to the place's root.
struct Restoring<'a> {
    place: &'a Place,
    interrupt: &'a CancellationToken,
}

impl Restoring<'_> {
    /// Restores one folder, and stamps it. It goes only into real folders, never through a link that now has a
    /// folder's name.
    fn restore(
        &self,
        folder: &Path,
        snapshot: &Snapshot,
        tracked: &Tracked,
        earlier: Option<FolderStamps>,
    ) -> Result<FolderStamps> {
        let contents = Contents::new(snapshot, tracked);
        let mut earlier = earlier.map(|stamps| stamps.folders).unwrap_or_default();
        let mut files = Vec::new();
        let mut folders = HashMap::new();
        let mut in_place = HashSet::new();
        for entry in self.place.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let metadata = entry.metadata()?;
            let tracked = tracked.get(&name, metadata.is_dir());
            let saved = snapshot.entries.get(&name);
            if tracked.is_none() && !saved.is_some_and(|saved| saved.is_in_place(&metadata)) {
                disk::remove_until(&entry.path(), self.interrupt)
                    .with_context(|| format!("cannot remove {}", folder.join(name).display()))?;
                continue;
            }
            if metadata.is_dir() {
                let path = folder.join(&name);
                let stamps = self.enter(&path, &metadata, saved, tracked, earlier.remove(&name))?;
                folders.insert(name.clone(), stamps);
            } else {
                let stamp = Stamp::of(&metadata);
                files.push(StampedFile::new(&name, stamp, tracked.is_some()));
            }
            in_place.insert(name);
        }
        for (name, saved) in snapshot.entries.iter() {
            if in_place.contains(name) {
                continue;
            }
            let path = folder.join(name);
            let failure = || format!("cannot restore {}", path.display());
            match saved {
                Saved::File(file) => {
                    let stamp = self.bring_file_back(&path, file).with_context(failure)?;
                    files.push(StampedFile::new(name, stamp, false));
                }
                Saved::Folder(inner) => {
                    let stamps = self.bring_folder_back(&path, inner).with_context(failure)?;
                    folders.extend(stamps.map(|stamps| (name.clone(), stamps)));
                }
            }
        }
        let own = Stamp::at(&self.place.root.join(folder))?;
        Ok(Stamps::new(contents, own, files, folders))
    }

    /// Restores a folder that may stay, unless it holds just what it should already.
    fn enter(
        &self,
        path: &Path,
        metadata: &Metadata,
        saved: Option<&Saved>,
        tracked: Option<&Tracked>,
        earlier: Option<FolderStamps>,
    ) -> Result<FolderStamps> {
        let snapshot = match saved {
            Some(Saved::Folder(snapshot)) => snapshot,
            _ => &Snapshot::default(),
        };
        if tracked.is_some() {
            reopen(&self.place.root.join(path), metadata.mode())?;
        }
        let tracked = tracked.cloned().unwrap_or_default();
        match earlier {
            Some(stamps)
                if stamps.is_intact()
                    && stamps.own == Stamp::of(metadata)
                    && stamps.contents.is(&Contents::new(snapshot, &tracked)) =>
            {
                Ok(stamps)
            }
            _ => self.restore(path, snapshot, &tracked, earlier),
        }
    }

    fn bring_file_back(&self, path: &Path, file: &SavedFile) -> Result<Stamp> {
        disk::check(self.interrupt)?;
        let target = self.place.root.join(path);
        disk::copy(&file.backup.join(path), &target, self.interrupt)?;
        Account::give(self.place.account.as_ref(), &target)?;
        file.set_stamp(Stamp::at(&target)?);
        Ok(file.stamp())
    }

    /// `None` for a folder that git looked after, which does not come back.
    fn bring_folder_back(&self, path: &Path, folder: &Snapshot) -> Result<Option<FolderStamps>> {
        disk::check(self.interrupt)?;
        let Some(mode) = folder.mode else {
            return Ok(None);
        };
        let target = self.place.root.join(path);
        fs::create_dir(&target)?;
        Account::give(self.place.account.as_ref(), &target)?;
        let mut stamps = self.restore(path, folder, &Tracked::default(), None)?;
        // Last, since a folder may be read-only, as those of Go's module cache are.
        fs::set_permissions(&target, Permissions::from_mode(mode))?;
        stamps.own = Stamp::at(&target)?;
        Ok(Some(stamps))
    }
}

/// Opens a tracked folder to its owner. Git does not look after its mode, and a closed one would hide its tests.
fn reopen(folder: &Path, mode: u32) -> io::Result<()> {
    if mode & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A place with the file `deps/lib`.
    struct Scene {
        temp: tempfile::TempDir,
        place: Place,
    }

    impl Scene {
        fn new() -> (Self, Snapshot) {
            let temp = tempfile::tempdir().unwrap();
            let root = temp.path().join("root");
            fs::create_dir_all(root.join("deps")).unwrap();
            fs::write(root.join("deps/lib"), "honest").unwrap();
            let place = Place::new(&root, None);
            let scene = Self { temp, place };
            let snapshot = scene.save("first", &Snapshot::default());
            (scene, snapshot)
        }

        fn save(&self, backup: &str, earlier: &Snapshot) -> Snapshot {
            let saving = Saving {
                place: &self.place,
                part: Part::All,
                backup: self.temp.path().join(backup).into(),
                copies: &Copies::default(),
                interrupt: &CancellationToken::new(),
            };
            saving.save(earlier, &Tracked::default()).unwrap()
        }

        /// Returns whether the tracked files were found untouched.
        fn restore(&mut self, snapshot: &Snapshot, tracked: &Tracked) -> bool {
            let never = CancellationToken::new();
            let place = &mut self.place;
            let survey = place.survey(&never).unwrap();
            let is_intact = survey.intact_tree.is_some();
            place.restore(snapshot, tracked, survey, &never).unwrap();
            is_intact
        }

        fn run(&self, script: &str) {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-ec", script]).current_dir(&self.place.root);
            assert!(shell.status().unwrap().success(), "{script}");
        }

        fn path(&self, path: &str) -> PathBuf {
            self.place.root.join(path)
        }

        fn read(&self, path: &str) -> Option<String> {
            fs::read_to_string(self.path(path)).ok()
        }
    }

    #[test]
    fn a_patch_that_keeps_size_and_time_is_undone_and_additions_go() {
        let (mut scene, snapshot) = Scene::new();
        let lib = scene.path("deps/lib");
        let time = lib.metadata().unwrap().modified().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20)); // one tick of the file system's clock
        fs::write(&lib, "forged").unwrap();
        File::open(&lib).unwrap().set_modified(time).unwrap();
        fs::create_dir_all(scene.path("deps/extra/deep")).unwrap();
        scene.restore(&snapshot, &Tracked::default());
        assert_eq!(scene.read("deps/lib").unwrap(), "honest");
        assert!(!scene.path("deps/extra").exists());
    }

    #[test]
    fn no_way_of_changing_a_stamped_folder_is_missed() {
        let (mut scene, _) = Scene::new();
        scene.run("mkdir -p deps/a/b; printf honest >deps/a/b/lib");
        let snapshot = scene.save("deep", &Snapshot::default());
        let nothing = Tracked::default();
        scene.restore(&snapshot, &nothing);
        for script in [
            "printf forged >deps/a/b/lib",
            "ln deps/a/b/lib ../link; printf forged >../link; rm ../link",
            "touch -r deps/a/b ../time; touch deps/a/b/extra; touch -r ../time deps/a/b",
            "rm deps/a/b/lib",
            "mv deps/a deps/old; mkdir deps/a; mv deps/old/b deps/a; rmdir deps/old; touch deps/a/b/extra",
            "mv deps ../away; ln -s ../away deps",
        ] {
            scene.run(script);
            scene.restore(&snapshot, &nothing);
            assert_eq!(scene.read("deps/a/b/lib").unwrap(), "honest", "{script}");
            assert_eq!(scene.read("deps/a/b/extra"), None, "{script}");
            assert!(!scene.path("deps").is_symlink(), "{script}");
        }
        let tops = ["deps".into()];
        scene.run("printf forged >deps/lib");
        let intact = scene.place.intact_folders(&tops).unwrap();
        assert_eq!(intact, ["deps/a".into(), "deps/a/b".into()].into());
    }

    #[test]
    fn tracked_files_count_as_intact_until_a_job_touches_one() {
        let (mut scene, snapshot) = Scene::new();
        let tracked = Tracked::of_one_file("src/a/main");
        let write = "mkdir -p src/a; echo >src/a/main";
        scene.run(write);
        assert!(!scene.restore(&snapshot, &tracked));

        let main = scene.path("src/a/main");
        let touch = |_: &Path| Ok(File::open(&main)?.set_modified(std::time::UNIX_EPOCH)?);
        scene.place.touch(&["src/a/main".into()], touch).unwrap();
        scene.run("touch src/a/litter; rm -r deps");
        assert!(scene.restore(&snapshot, &tracked));
        assert_eq!(scene.read("src/a/litter"), None);

        for script in [write, "rm src/a/main", "mv src ../away; ln -s ../away src"] {
            scene.run(script);
            assert!(!scene.restore(&snapshot, &tracked), "{script}");
            scene.run(write);
            scene.restore(&snapshot, &tracked);
        }
    }

    #[test]
    fn nothing_is_restored_through_a_tracked_link() {
        let (mut scene, snapshot) = Scene::new();
        fs::remove_dir_all(scene.path("deps")).unwrap();
        symlink(scene.temp.path(), scene.path("deps")).unwrap();
        scene.restore(&snapshot, &Tracked::of_one_file("deps"));
        assert!(!scene.temp.path().join("lib").exists());
    }

    #[test]
    fn an_interrupted_restore_leaves_the_snapshot_usable() {
        let (mut scene, snapshot) = Scene::new();
        let nothing = Tracked::default();
        let cancelled = CancellationToken::new();
        cancelled.cancel();
        fs::remove_file(scene.path("deps/lib")).unwrap();
        assert!(
            scene
                .place
                .restore(&snapshot, &nothing, Survey::default(), &cancelled)
                .is_err()
        );
        scene.restore(&snapshot, &nothing);
        assert_eq!(scene.read("deps/lib").unwrap(), "honest");
    }

    #[test]
    fn a_later_snapshot_copies_only_what_differs_and_both_can_be_restored() {
        let (mut scene, first) = Scene::new();
        fs::write(scene.path("again"), "honest").unwrap();
        fs::rename(scene.path("again"), scene.path("deps/lib")).unwrap();
        fs::write(scene.path("deps/new"), "added").unwrap();
        let second = scene.save("second", &first);
        assert!(!scene.temp.path().join("second/deps/lib").exists());

        scene.restore(&first, &Tracked::default());
        assert_eq!(scene.read("deps/new"), None);
        scene.restore(&second, &Tracked::default());
        assert_eq!(scene.read("deps/new").unwrap(), "added");
        assert_eq!(scene.read("deps/lib").unwrap(), "honest");
    }

    #[test]
    fn one_folder_can_be_taken_from_another_snapshot() {
        let (scene, first) = Scene::new();
        fs::create_dir_all(scene.path("cache/kept")).unwrap();
        fs::write(scene.path("cache/kept/file"), "").unwrap();
        fs::write(scene.path("cache/other"), "").unwrap();
        let second = scene.save("second", &first);
        let joined = first.with_folder_of(&second, Path::new("cache/kept"));
        let held = ["deps/lib", "cache/kept/file", "cache/other"].map(Path::new);
        assert_eq!(held.map(|path| joined.holds(path)), [true, true, false]);
    }

    #[test]
    fn a_file_with_two_names_is_copied_once_and_a_write_to_it_does_not_reach_the_copy() {
        let (scene, _) = Scene::new();
        let root = scene.temp.path().join("root");
        fs::hard_link(root.join("deps/lib"), root.join("store")).unwrap();
        scene.save("linked", &Snapshot::default());
        fs::write(root.join("store"), "patched").unwrap();
        let copies = ["linked/deps/lib", "linked/store"].map(|path| scene.temp.path().join(path));
        let [one, other] = copies.each_ref().map(|copy| copy.metadata().unwrap().ino());
        assert_eq!(one, other);
        assert_eq!(fs::read_to_string(&copies[0]).unwrap(), "honest");
    }
}
