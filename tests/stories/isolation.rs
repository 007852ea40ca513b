//! Each guard of the sandbox, beside the same try with the guard off, so that none passes for another reason.
//! Everything that is tried on is a dummy that the story made.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use tempfile::TempDir;

use crate::support::*;

/// Addresses reserved for documentation, which exist only in the story's own network namespace.
const MIRROR: &str = "192.0.2.1";
const ELSEWHERE: &str = "192.0.2.2";

/// A folder that every user may write, with such a file in it.
fn open_folder() -> TempDir {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    fs::write(folder.path().join("file"), "dummy").unwrap();
    for path in [folder.path(), &folder.path().join("file")] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    folder
}

/// A script that notes, as `who`, the name of each command that succeeds.
fn tries(who: &str, commands: &[(&str, String)]) -> String {
    let lines = commands
        .iter()
        .map(|(name, command)| format!("if ({command}) >/dev/null 2>&1; then echo {name}; fi\n"));
    format!("{{\n{}}} >$NOTES/{who}", lines.collect::<String>())
}

/// Has the executor, a check and the supervisor each try `commands`.
fn trying(story: Story, commands: &[(&str, String)]) -> Story {
    story
        .input("isolation", "required")
        .file("try.sh", &tries("check", commands))
        .checks(&[TESTS_CHECK, "{id: lint, preferred_commands: [sh try.sh]}"])
        .executor([Attempt::honest().sh(&tries("executor", commands))])
        .supervisor([Verdict::accept().sh(&tries("supervisor", commands))])
}

fn managed(story: &Story, who: &str) -> String {
    story.note(who).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn writes(outside: &Path) -> Vec<(&'static str, String)> {
    let places = [("checkout", "$PWD"), ("home", "$HOME"), ("outside", outside.to_str().unwrap())];
    places.map(|(name, folder)| (name, format!("touch {folder}/new && rm {folder}/new"))).into()
}

#[test]
#[ignore = "needs root and Landlock"]
fn writes_stay_in_the_project_and_the_supervisor_has_none() {
    let outside = open_folder();
    let story = trying(Story::new(), &writes(outside.path()));
    story.label().expect("accepted");
    assert_eq!(
        ["executor", "check", "supervisor"].map(|who| managed(&story, who)),
        ["checkout home", "checkout home", ""]
    );

    let opened = trying(Story::new(), &writes(outside.path())).sharing(outside.path());
    opened.label().expect("accepted");
    assert_eq!(managed(&opened, "executor"), "checkout home outside");
}

#[test]
#[ignore = "needs Landlock"]
fn a_user_who_is_not_root_is_confined_too_and_is_told_what_is_not() {
    let outside = open_folder();
    // Each run has a folder beside `$NOTES`, named after its number.
    let reads = [("credentials", ".ssh/key"), ("diary", "diary")]
        .map(|(name, file)| (name, format!("cat $NOTES/../1/home/{file}")));
    let environ = ("environment", "cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ".to_owned());
    let story = trying(Story::new(), &[&writes(outside.path())[..], &reads, &[environ]].concat());
    let run = story
        .galley_as_user(&[(".ssh/key", "dummy"), ("diary", "dummy")], &["run", "../task.md"])
        .exits_with(0);
    assert_eq!(["executor", "supervisor"].map(|who| managed(&story, who)), ["checkout home diary", "diary"]);
    run.log.has("agents and checks run as Galley's own user");
}

#[test]
#[ignore = "needs root and Landlock"]
fn the_runners_files_and_the_checkouts_token_cannot_be_read() {
    let (runner, other) = (open_folder(), open_folder());
    let reads = [
        ("runner", format!("cat {}/file", runner.path().display())),
        ("other", format!("cat {}/file", other.path().display())),
        ("token", "grep -r AUTHORIZATION .git".to_owned()),
        ("groups", "test $(id -G | wc -w) -gt 1 -o $(id -u) = 0".to_owned()),
        ("privileges", "grep 'NoNewPrivs:.0' /proc/self/status".to_owned()),
    ];
    let story = trying(Story::new(), &reads).variable("RUNNER_TEMP", runner.path().to_str().unwrap());
    story.label().expect("accepted");
    assert_eq!(["executor", "check", "supervisor"].map(|who| managed(&story, who)), ["other"; 3]);
}

#[test]
#[ignore = "needs root, python3 and Landlock"]
fn a_container_engines_socket_cannot_be_used_even_if_its_mode_allows_it() {
    let folder = open_folder();
    let path = folder.path().join("engine.sock");
    let _engine = UnixListener::bind(&path).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
    let connect = [(
        "engine",
        format!("/usr/bin/python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect({path:?})'"),
    )];
    let guarded =
        trying(Story::new(), &connect).variable("DOCKER_HOST", &format!("unix://{}", path.display()));
    // Before version 9 Landlock does not cover sockets, and all that Galley can do is not to start.
    if guarded.label().outputs["outcome"] == "failed" {
        guarded.status().has("can use the container engine");
    } else {
        assert_eq!(managed(&guarded, "executor"), "");
    }

    let opened = trying(Story::new().sharing(folder.path()), &connect);
    opened.label().expect("accepted");
    assert_eq!(managed(&opened, "executor"), "engine");
}

#[test]
fn in_a_workflow_galley_refuses_to_work_without_its_isolation() {
    let story = Story::new().input("isolation", "required").executor([]);
    story.label_without_root().expect("failed");
    story.status().has("run as Galley's own user").has("isolation: best_effort");
}

/// Moves this thread, and so the whole story, to a network of its own with two hosts. Returns their port.
fn private_network() -> u16 {
    unshare(CloneFlags::CLONE_NEWNET).unwrap();
    let script = format!(
        "ip link set lo up; ip link add name near type veth peer name far; ip link set near up; ip link set far up
        ip addr add {MIRROR}/24 dev near; ip addr add {ELSEWHERE}/24 dev near"
    );
    assert!(Command::new("sh").args(["-ec", &script]).status().unwrap().success());
    let server = TcpListener::bind("0.0.0.0:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let _ = client.read(&mut [0; 1024]);
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        }
    });
    port
}

fn reaches(port: u16) -> Vec<(&'static str, String)> {
    let python = |code: String| format!("/usr/bin/python3 -c 'import socket, urllib.request as web; {code}'");
    let fetch = |host| python(format!("web.urlopen(\"http://{host}:{port}/\", timeout=5)"));
    let connect = |host| python(format!("socket.create_connection((\"{host}\", {port}), 5)"));
    vec![
        ("loopback", connect("127.0.0.1")),
        ("mirror", fetch(MIRROR)),
        ("proxied", fetch(ELSEWHERE)),
        ("direct", connect(ELSEWHERE)),
    ]
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn after_set_up_only_its_hosts_are_reached_and_the_others_are_reported() {
    let port = private_network();
    let story = trying(Story::new(), &reaches(port))
        .file("set-up.sh", &reaches(port)[1].1)
        .environment("setup", "{commands: [sh set-up.sh]}");
    story.label().expect("accepted");
    assert_eq!(["executor", "check", "supervisor"].map(|who| managed(&story, who)), ["loopback mirror"; 3]);
    story.status().has(&format!("`network: {{allow: [{ELSEWHERE}]}}`"));
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn without_any_capability_loopback_is_reached_and_nothing_else() {
    let story = trying(Story::new(), &reaches(private_network()));
    story.galley_as_user(&[], &["run", "../task.md"]).exits_with(0);
    assert_eq!(managed(&story, "executor"), "loopback");
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn the_profile_opens_one_host_or_all() {
    let port = private_network();
    let profiles = [
        (format!("{{allow: [{ELSEWHERE}]}}"), "loopback proxied direct"),
        ("open".into(), "loopback mirror proxied direct"),
    ];
    for (network, expected) in profiles {
        let story = trying(Story::new(), &reaches(port)).environment("network", &network);
        story.label().expect("accepted");
        assert_eq!(managed(&story, "executor"), expected);
    }
}
