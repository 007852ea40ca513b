use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::*;
use crate::workspace::tracked::Tracked;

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
        shell.args(["-ec", script]).current_dir(self.root());
        assert!(shell.status().unwrap().success(), "{script}");
    }

    fn root(&self) -> PathBuf {
        self.temp.path().join("root")
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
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
