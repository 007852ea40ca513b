//! The places that a job is never given by inference.
//!
//! Nothing is readable unless it is given, so these lists are not what keeps a file secret. They stop a guess from
//! going too far: the parent of a `PATH` entry is usually a toolchain, but may be a home. And they make exceptions in
//! what is given, for a runner in `/opt` or a work tree in `/usr/src`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::User;

use crate::sandbox::environment::{self, Variables};
use crate::sandbox::places::Places;
use crate::secrets::reserved;

/// Folders that hold the files of many programs or people.
const COMMON_FOLDERS: &str =
    "/ /home /media /mnt /root /run /srv /tmp /var /var/lib /var/log /var/run /var/tmp";
/// The same, inside a home.
const COMMON_IN_HOME: &str =
    ".cache .config .local .local/share .local/state Desktop Documents Downloads";
const COMMON_VARIABLES: &str =
    "RUNNER_WORKSPACE XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME";

/// Where programs keep credentials, inside a home.
const CREDENTIALS_IN_HOME: &str = ".aws .azure .cargo/credentials .cargo/credentials.toml .claude .codex \
    .config/gcloud .config/gh .config/git/credentials .docker .gem/credentials .git-credentials .gitconfig .gnupg \
    .gradle/gradle.properties .kube .m2/settings.xml .netrc .npmrc .pypirc .ssh";
const CREDENTIAL_VARIABLES: &str = "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AZURE_CONFIG_DIR CLAUDE_CONFIG_DIR CLOUDSDK_CONFIG CODEX_HOME \
    DOCKER_CONFIG GH_CONFIG_DIR GNUPGHOME";
const MOUNTED_SECRETS: [&str; 2] = ["/run/secrets", "/var/run/secrets"];

/// Files of the runner's, whose folders hold the outputs of earlier steps and the event with the hidden text.
const RUNNER_FILES: &str = "GITHUB_ENV GITHUB_EVENT_PATH GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE \
    GITHUB_STEP_SUMMARY";
/// The file that marks a runner's own folder, where its key is too.
const RUNNER_MARK: &str = ".runner";
/// System folders in which people install runners.
const RUNNER_PARENTS: [&str; 2] = ["/opt", "/usr/local"];
/// Kubernetes makes this link in each volume that it fills from a secret.
const POD_VOLUME_MARK: &str = "..data";
/// Such a volume may hold the certificates that every program needs.
const CERTIFICATE_FOLDERS: [&str; 4] = [
    "/etc/pki",
    "/etc/ssl",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
];

/// Paths with no links in them, which need not exist.
pub struct Withheld {
    pub paths: BTreeSet<PathBuf>,
    /// Those that belong to this very run: the runner's folders and the user's repository. The probe tries them.
    pub of_run: BTreeSet<PathBuf>,
}

impl Withheld {
    pub fn find(host: &Variables, places: &Places) -> Self {
        let mut of_run = places.withheld.clone();
        of_run.extend(runner_folders(host, places));

        let mut paths = of_run.clone();
        paths.extend(COMMON_FOLDERS.split_whitespace().map(PathBuf::from));
        paths.extend(values(host, COMMON_VARIABLES));
        paths.extend(places.scratch.parent().map(Path::to_owned));
        paths.extend(values(host, CREDENTIAL_VARIABLES));
        // One in the checkout is moved out of it instead.
        let cloud_files = reserved::files().into_iter();
        paths.extend(cloud_files.filter(|file| !file.starts_with(places.checkout)));
        paths.extend(MOUNTED_SECRETS.map(PathBuf::from));
        paths.extend(pod_volumes());
        for cargo_home in values(host, "CARGO_HOME") {
            paths.extend(inside(&cargo_home, "credentials credentials.toml"));
        }
        for home in homes(host) {
            paths.extend(inside(&home, COMMON_IN_HOME));
            paths.extend(inside(&home, CREDENTIALS_IN_HOME));
            paths.push(home);
        }
        Self {
            paths: resolved(&paths),
            of_run: resolved(&of_run),
        }
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    /// Whether `folder` is withheld or holds something that is. Then it is more than one program's installation.
    pub fn overlaps(&self, folder: &Path) -> bool {
        self.paths.iter().any(|path| path.starts_with(folder))
    }
}

fn values<'a>(host: &'a Variables, names: &'a str) -> impl Iterator<Item = PathBuf> {
    names
        .split_whitespace()
        .filter_map(|name| host.get(name))
        .map(PathBuf::from)
}

fn inside<'a>(folder: &'a Path, names: &'a str) -> impl Iterator<Item = PathBuf> {
    names.split_whitespace().map(|name| folder.join(name))
}

/// The absolute ones of `paths`, with the links resolved in as much of each as exists.
fn resolved(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let absolute = paths.iter().filter(|path| path.is_absolute());
    absolute.filter_map(|path| resolve(path)).collect()
}

fn resolve(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        Ok(real) => Some(real),
        Err(_) => Some(resolve(path.parent()?)?.join(path.file_name()?)),
    }
}

/// The home of whoever runs Galley, of whoever called `sudo`, and any other that `PATH` leads into.
fn homes(host: &Variables) -> BTreeSet<PathBuf> {
    let mut homes: BTreeSet<_> = values(host, "HOME").collect();
    if let Some(name) = host.get("SUDO_USER")
        && let Ok(Some(user)) = User::from_name(name)
    {
        homes.insert(user.dir);
    }
    for entry in environment::search_path(host) {
        for folder in entry.ancestors() {
            if folder == Path::new("/root") || folder.parent() == Some(Path::new("/home")) {
                homes.insert(folder.to_owned());
            }
        }
    }
    homes
}

fn runner_folders(host: &Variables, places: &Places) -> Vec<PathBuf> {
    let mut folders: Vec<_> = values(host, "RUNNER_TEMP").collect();
    for file in values(host, RUNNER_FILES) {
        folders.extend(file.parent().map(Path::to_owned));
    }

    // A runner's own folder may be anywhere above its work or its tools.
    let mut leads = folders.clone();
    leads.push(places.checkout.to_owned());
    leads.extend(environment::search_path(host));
    leads.extend(environment::toolchains(host));
    for parent in RUNNER_PARENTS {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        leads.extend(entries.map(|entry| entry.path()));
    }
    for lead in resolved(&leads) {
        let marked = lead
            .ancestors()
            .filter(|folder| folder.join(RUNNER_MARK).is_file());
        folders.extend(marked.map(Path::to_owned));
    }
    folders
}

/// The secrets that are mounted into a pod, which may be anywhere, `/etc` included.
fn pod_volumes() -> Vec<PathBuf> {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let mut volumes = Vec::new();
    for line in mounts.lines() {
        // "source folder type options ...". A secret is always kept in memory.
        let [_, folder, "tmpfs", ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let folder = Path::new(folder);
        let holds_certificates = CERTIFICATE_FOLDERS
            .iter()
            .any(|parent| folder.starts_with(parent));
        if folder.join(POD_VOLUME_MARK).is_symlink() && !holds_certificates {
            volumes.push(folder.to_owned());
        }
    }
    volumes
}
