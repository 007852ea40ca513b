//! Each guard of the sandbox, on each kind of host, beside the same try with the guard off, so that none passes for
//! another reason. Everything that is tried on is a dummy that the story made.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use nix::unistd::gettid;
use tempfile::TempDir;

use crate::support::*;

/// Addresses reserved for documentation, which exist only in the story's own network namespaces.
const MIRROR: &str = "192.0.2.1";
const ELSEWHERE: &str = "192.0.2.2";
const ELSEWHERE_6: &str = "2001:db8::2";
/// The story's own machine on that network.
const OWN: &str = "192.0.2.9";
const PORT: u16 = 8000;

/// A name and a command.
type Try = (&'static str, String);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Host {
    /// The native action.
    Root,
    /// The container action.
    Container,
    /// `galley run` without root.
    User,
}

use Host::*;

impl Host {
    fn run(self, story: &Story) -> Run {
        match self {
            Root => story.label(),
            Container => story.label_in_container(),
            User => story.galley_as_user(
                &[(".ssh/key", "dummy"), ("diary", "dummy")],
                &["run", "../task.md"],
            ),
        }
    }

    /// The tries that succeed for the executor, for a check and for the supervisor.
    fn lets(self, story: Story, tries: &[Try]) -> [String; 3] {
        let story = trying(story, tries);
        self.run(&story).expect("accepted");
        ["executor", "check", "supervisor"].map(|who| managed(&story, who))
    }
}

fn trying(story: Story, tries: &[Try]) -> Story {
    story
        .input("isolation", "required")
        .file("try.sh", &script("check", tries))
        .checks(&[TESTS_CHECK, "{id: lint, preferred_commands: [sh try.sh]}"])
        .executor([Attempt::honest().sh(&script("executor", tries))])
        .supervisor([Verdict::accept().sh(&script("supervisor", tries))])
}

/// Notes, as `who`, the name of each try that succeeds.
fn script(who: &str, tries: &[Try]) -> String {
    let line =
        |(name, command): &_| format!("if ({command}) >/dev/null 2>&1; then echo {name}; fi\n");
    format!(
        "{{\n{}}} >$NOTES/{who}",
        tries.iter().map(line).collect::<String>()
    )
}

fn managed(story: &Story, who: &str) -> String {
    story
        .note(who)
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A folder that every user may write, with such a file in it.
fn open_folder() -> TempDir {
    let folder = public_folder();
    fs::write(folder.path().join("file"), "dummy").unwrap();
    for path in [folder.path(), &folder.path().join("file")] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    folder
}

fn shell(folder: &Path, script: &str) {
    let mut command = Command::new("sh");
    let output = command.args(["-ec", script]).current_dir(folder).output();
    assert!(output.unwrap().status.success(), "{script}");
}

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -c 'import ctypes, socket, urllib.request as web; {code}'")
}

/// A job's parent is its warden, whose parent is Galley.
const READ_ENVIRONMENT: &str = "cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ";

#[test]
#[ignore = "needs root and Landlock"]
fn writes_stay_in_the_project() {
    let outside = open_folder();
    let places = [
        ("checkout", "$PWD"),
        ("home", "$HOME"),
        ("outside", outside.path().to_str().unwrap()),
    ];
    let tries =
        places.map(|(name, folder)| (name, format!("touch {folder}/new && rm {folder}/new")));
    for host in [Root, Container, User] {
        assert_eq!(
            host.lets(Story::new(), &tries),
            ["checkout home"; 3],
            "{host:?}"
        );
        assert_eq!(
            host.lets(Story::new().sharing(outside.path()), &tries)[0],
            "checkout home outside"
        );
    }
}

#[test]
#[ignore = "needs root and Landlock"]
fn a_job_has_nothing_of_what_an_ordinary_step_has() {
    let (runner, other) = (open_folder(), open_folder());
    let tries = [
        ("other", format!("cat {}/file", other.path().display())),
        ("runner", format!("cat {}/file", runner.path().display())),
        ("token", "grep -r AUTHORIZATION .git".into()),
        ("environment", READ_ENVIRONMENT.into()),
        (
            "groups",
            "test $(id -G | wc -w) -gt 1 -o $(id -u) = 0".into(),
        ),
        (
            "privileges",
            "grep 'NoNewPrivs:.0' /proc/self/status".into(),
        ),
    ];
    for host in [Root, Container] {
        let story = Story::new().variable("RUNNER_TEMP", runner.path().to_str().unwrap());
        assert_eq!(host.lets(story, &tries), [""; 3], "{host:?}");
    }

    // Two shells stand where Galley and the warden would.
    let step = Story::new().file("step.sh", &script("step", &tries));
    let step = step.earlier_step("sh -c 'sh step.sh; true'; true");
    step.label_as("maintainer", "bug").expect("skipped");
    assert_eq!(
        managed(&step, "step"),
        "other runner token environment groups privileges"
    );
}

#[test]
#[ignore = "needs Landlock"]
fn without_root_the_users_own_files_are_closed_too() {
    // Each run has a folder beside `$NOTES`, named after its number.
    let tries = [
        ("credentials", "cat $NOTES/../1/home/.ssh/key".into()),
        ("diary", "cat $NOTES/../1/home/diary".into()),
        ("work-tree", "cat $NOTES/../clone/check.sh".into()),
        ("environment", READ_ENVIRONMENT.into()),
        ("source", format!("cat {GREET}")),
    ];
    let story = trying(Story::new(), &tries);
    User.run(&story)
        .expect("accepted")
        .log
        .has("agents and checks run as Galley's own user");
    assert_eq!(
        ["executor", "check", "supervisor"].map(|who| managed(&story, who)),
        ["source"; 3]
    );
}

#[test]
#[ignore = "needs root and Landlock"]
fn a_refused_read_is_reported_with_the_line_that_allows_it() {
    let data = open_folder();
    let file = data.path().join("file").display().to_string();
    let tries = [
        ("read", format!("cat {file}")),
        ("write", format!("echo >>{file}")),
    ];
    let line = format!("`readable_paths: [{file}]`");
    let story = Story::new().executor([Attempt::honest().sh(&format!("cat {file} || true"))]);
    story.label().expect("accepted").log.has(&line);
    story.status().has(&line);

    for host in [Root, Container, User] {
        let story = Story::new().environment("readable_paths", &format!("[{file}]"));
        assert_eq!(host.lets(story, &tries), ["read"; 3], "{host:?}");
    }
}

#[test]
#[ignore = "needs root and Landlock"]
fn a_toolchain_inside_the_runners_folder_runs_and_the_runners_key_stays_closed() {
    let runner = public_folder();
    let layout = "mkdir -p bin _diag tools/v1/bin tools/v1/lib; touch .runner .credentials _diag/log tools/v1/lib/data
        echo 'cat $(dirname $(readlink -f $0))/../lib/data' >tools/v1/bin/tool; chmod +x tools/v1/bin/tool
        ln -s v1 tools/current; ln -s ../tools/current/bin/tool bin/tool; chmod -R a+rX .";
    shell(runner.path(), layout);
    let folder = runner.path().display();
    let tries = [
        ("tool", "tool".into()),
        ("key", format!("cat {folder}/.credentials")),
        ("log", format!("cat {folder}/_diag/log")),
    ];
    let path = format!("{folder}/bin:{}", std::env::var("PATH").unwrap());
    for host in [Root, Container, User] {
        let story = Story::new().variable("PATH", &path);
        assert_eq!(host.lets(story, &tries), ["tool"; 3], "{host:?}");
    }

    fs::set_permissions(runner.path(), Permissions::from_mode(0o700)).unwrap();
    assert_eq!(
        Root.lets(Story::new().variable("PATH", &path), &tries),
        ["tool"; 3]
    );
}

#[test]
#[ignore = "needs root and Landlock"]
fn private_files_in_the_checkout_are_out_of_reach_and_then_given_back() {
    let step =
        "umask 077; echo key >key; echo key >src/key; echo key >named; mkdir deps; touch deps/lib";
    let tries = [
        (
            "key",
            "grep -rs '^key$' . $TMPDIR/.. --exclude=named --exclude='[0-9]*' | grep .".into(),
        ),
        ("stored", "cat $TMPDIR/../galley-private/0".into()),
        ("named", "cat $KEY_FILE".into()),
        ("dependency", "cat deps/lib".into()),
    ];
    for run_job in [
        Story::label,
        Story::label_in_container,
        Story::label_without_root,
    ] {
        let story = Story::new()
            .earlier_step(step)
            .variable("KEY_FILE", "named")
            .environment("pass_env", "[NOTES, KEY_FILE]");
        let story = trying(story, &tries).input("isolation", "best_effort");
        let run = run_job(&story).expect("accepted");
        run.log.has("left in the checkout: key, src/key.");
        let reached = ["executor", "check", "supervisor"].map(|who| managed(&story, who));
        assert_eq!(reached, ["named dependency"; 3]);
        for name in ["key", "src/key", "named"] {
            let file = run.checkout.path.join(name);
            assert_eq!(fs::read_to_string(&file).unwrap(), "key\n");
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}

#[test]
#[ignore = "needs root"]
fn where_root_may_mount_other_processes_are_out_of_sight() {
    let tries = [
        ("own", "cat /proc/$$/cmdline".into()),
        ("other", format!("cat /proc/{}/cmdline", std::process::id())),
    ];
    assert_eq!(Root.lets(Story::new(), &tries), ["own"; 3]);
    assert_eq!(Container.lets(Story::new(), &tries), ["own other"; 3]);
}

#[test]
#[ignore = "needs root and Landlock"]
fn set_up_can_add_to_a_rustup_home_without_changing_the_real_one() {
    let rustup = public_folder();
    let layout = "mkdir -p toolchains/stable/lib/rustlib; cd toolchains/stable/lib
        echo rustc >rustlib/components; echo std >std";
    shell(rustup.path(), layout);
    let install = "cd $RUSTUP_HOME/toolchains; mkdir pinned; cd stable/lib; touch clippy; echo clippy >>rustlib/components";
    let tries = [
        (
            "old",
            "grep std $RUSTUP_HOME/toolchains/stable/lib/std".into(),
        ),
        (
            "new",
            "cd $RUSTUP_HOME/toolchains; ls pinned stable/lib/clippy".into(),
        ),
    ];
    for host in [Root, Container, User] {
        let story = Story::new()
            .variable("RUSTUP_HOME", rustup.path().to_str().unwrap())
            .file("install.sh", install)
            .environment("setup", "{commands: [sh -e install.sh]}");
        assert_eq!(host.lets(story, &tries), ["old new"; 3], "{host:?}");
    }
    shell(
        rustup.path(),
        "! grep -r clippy . && ! ls toolchains/pinned",
    );
}

#[test]
#[ignore = "needs root and Landlock"]
fn without_root_a_checkout_under_a_folder_that_cannot_be_listed_is_still_read() {
    let story = trying(Story::new(), &[("source", format!("cat {GREET}"))])
        .input("isolation", "best_effort");
    fs::set_permissions(story.folder(), Permissions::from_mode(0o711)).unwrap();
    story.label_without_root().expect("accepted");
    assert_eq!(managed(&story, "supervisor"), "source");
}

#[test]
#[ignore = "needs root, python3 and Landlock"]
fn a_container_engines_socket_cannot_be_used_even_if_its_mode_allows_it() {
    let folder = open_folder();
    let path = folder.path().join("engine.sock");
    let _engine = UnixListener::bind(&path).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
    let tries = [(
        "engine",
        python(&format!("socket.socket(socket.AF_UNIX).connect({path:?})")),
    )];
    for host in [Root, Container, User] {
        let story = Story::new().variable("DOCKER_HOST", &format!("unix://{}", path.display()));
        let story = story.input("isolation", "required");
        let attempt = Attempt::honest().sh(&script("executor", &tries));
        let story = story.always(attempt, Verdict::accept());
        // Before version 9 Landlock does not cover sockets, and all that Galley can do is to refuse, or to warn.
        let run = host.run(&story);
        if run.log.contains("can use the container engine") {
            run.expect(if host == User { "accepted" } else { "failed" });
        } else {
            assert_eq!(managed(&story, "executor"), "", "{host:?}");
        }
        assert_eq!(
            host.lets(Story::new().sharing(folder.path()), &tries)[0],
            "engine"
        );
    }
}

#[test]
#[ignore = "needs root"]
fn a_process_that_a_job_leaves_behind_ends_with_the_job() {
    let tries = [("alive", "test -e /proc/$(cat $NOTES/pid)".into())];
    for host in [Root, Container, User] {
        let story = trying(Story::new(), &tries).executor([Attempt::honest()
            .sh(LEAVE_A_PROCESS)
            .sh(&script("executor", &tries))]);
        host.run(&story).expect("accepted");
        assert_eq!(
            ["executor", "check"].map(|who| managed(&story, who)),
            ["alive", ""],
            "{host:?}"
        );
    }
}

#[test]
fn in_a_workflow_galley_refuses_to_work_without_its_isolation() {
    let story = Story::new().input("isolation", "required").executor([]);
    story.label_without_root().expect("failed");
    story
        .status()
        .has("run as Galley's own user")
        .has("isolation: best_effort");
}

/// Another machine with two addresses, on a network that only this thread, and so this story, is on.
struct Neighbour {
    datagrams: UdpSocket,
}

impl Neighbour {
    fn new() -> Self {
        let ip = |script: &str| {
            assert!(
                Command::new("sh")
                    .args(["-ec", script])
                    .status()
                    .unwrap()
                    .success()
            )
        };
        unshare(CloneFlags::CLONE_NEWNET).unwrap();
        let story = gettid();
        let far_side = std::thread::spawn(move || {
            unshare(CloneFlags::CLONE_NEWNET).unwrap();
            ip(&format!(
                "ip link add name far type veth peer name near netns {story}; ip link set far up
                ip addr add {MIRROR}/24 dev far; ip addr add {ELSEWHERE}/24 dev far
                ip addr add {ELSEWHERE_6}/64 dev far nodad"
            ));
            (
                TcpListener::bind(("::", PORT)).unwrap(),
                UdpSocket::bind(("::", PORT)).unwrap(),
            )
        });
        let (server, datagrams) = far_side.join().unwrap();
        ip(&format!(
            "ip link set lo up; ip link set near up; ip addr add {OWN}/24 dev near
            ip addr add 2001:db8::9/64 dev near nodad"
        ));
        let [on_loopback, on_own_address] =
            ["127.0.0.1", OWN].map(|address| TcpListener::bind((address, PORT)).unwrap());
        for server in [server, on_loopback, on_own_address] {
            std::thread::spawn(move || {
                for mut client in server.incoming().flatten() {
                    let _ = client.read(&mut [0; 1024]);
                    let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
                }
            });
        }
        datagrams.set_nonblocking(true).unwrap();
        Self { datagrams }
    }

    fn got_a_datagram(&self) -> bool {
        std::iter::from_fn(|| self.datagrams.recv(&mut [0]).ok()).count() > 0
    }
}

fn fetch(host: &str) -> String {
    python(&format!(
        "web.urlopen(\"http://{host}:{PORT}/\", timeout=20)"
    ))
}

/// The last two send without a `connect`, so that only their sockets stand in the way.
fn reaches() -> Vec<Try> {
    let connect =
        |host, seconds| format!("it = socket.create_connection((\"{host}\", {PORT}), {seconds})");
    let talk =
        |host| python(&(connect(host, 20) + r#"; it.send(b"?"); assert it.recv(4) == b"HTTP""#));
    let send =
        format!(r#"socket.socket(type=socket.SOCK_DGRAM).sendto(b"?", ("{ELSEWHERE}", {PORT}))"#);
    let send_6 = format!(
        r#"socket.socket(socket.AF_INET6, socket.SOCK_DGRAM).sendto(b"?", ("{ELSEWHERE_6}", {PORT}))"#
    );
    let unseen = |preparation: &str, host: &str| {
        let code = format!(
            r#"it = socket.socket(socket.AF_INET6); {preparation}
it.sendto(b"?", socket.MSG_FASTOPEN, ("{host}", {PORT})); assert it.recv(4) == b"HTTP""#
        );
        format!("timeout 3 {}", python(&code))
    };
    let leave_loopback = r#"
try: it.bind(("fe80::1", 0, 0, socket.if_nametoindex("near")))
except OSError: pass"#;
    vec![
        ("loopback", talk("127.0.0.1")),
        ("mirror", fetch(MIRROR)),
        ("proxied", fetch(ELSEWHERE)),
        ("direct", talk(ELSEWHERE)),
        ("ipv6", talk(ELSEWHERE_6)),
        ("own-address", talk(OWN)),
        // Only the neighbour can tell whether these arrived.
        ("datagram", python(&send) + "; false"),
        ("datagram-6", python(&send_6) + "; false"),
        ("unseen", unseen("", ELSEWHERE_6)),
        (
            "moved",
            unseen(leave_loopback, &format!("::ffff:{ELSEWHERE}")),
        ),
    ]
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn after_set_up_only_its_hosts_are_reached_and_the_others_are_reported() {
    let neighbour = Neighbour::new();
    for host in [Root, Container, User] {
        // Over TLS, set-up goes past the proxy too.
        let set_up = format!("unset http_proxy HTTP_PROXY; {}", fetch(MIRROR));
        let story = Story::new().file("set-up.sh", &set_up);
        let story = trying(
            story.environment("setup", "{commands: [sh set-up.sh]}"),
            &reaches(),
        );
        let line = format!("`network: {{allow: [{ELSEWHERE}, {OWN}, {ELSEWHERE_6}]}}`");
        host.run(&story).expect("accepted").log.has(&line);
        let reached = ["executor", "check", "supervisor"].map(|who| managed(&story, who));
        assert_eq!(reached, ["loopback mirror"; 3], "{host:?}");
        assert!(!neighbour.got_a_datagram());
        if host != User {
            story.status().has(&line);
        }
    }
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn the_profile_opens_one_host_or_all() {
    let neighbour = Neighbour::new();
    for host in [Root, Container, User] {
        let one = Story::new().environment("network", &format!("{{allow: [{ELSEWHERE}]}}"));
        assert_eq!(
            host.lets(one, &reaches()[..8])[0],
            "loopback proxied direct",
            "{host:?}"
        );
        assert!(!neighbour.got_a_datagram());

        let all = Story::new().environment("network", "open");
        assert_eq!(
            host.lets(all, &reaches())[0],
            "loopback mirror proxied direct ipv6 own-address unseen moved",
            "{host:?}"
        );
        assert!(neighbour.got_a_datagram());
    }
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn a_forks_set_up_and_tests_reach_no_host_although_the_profile_opens_all() {
    let _neighbour = Neighbour::new();
    let set_up = format!(
        "mkdir -p deps; if {}; then touch deps/reached; fi\n",
        fetch(ELSEWHERE)
    );
    let files = [
        ("set-up.sh", &*set_up),
        ("tests/set_up_reached.sh", "[ -e deps/reached ]\n"),
        ("tests/reaches.sh", &fetch(ELSEWHERE)),
    ];
    for is_from_fork in [true, false] {
        let story = Story::new()
            .environment("supervisor", "claude")
            .environment("network", "open")
            .file("set-up.sh", "true\n")
            .environment("setup", "{commands: [sh set-up.sh]}");
        let story = if is_from_fork {
            story.proposed_from_a_fork(&files)
        } else {
            story.proposed_by("maintainer", &files)
        };
        story.asks("/galley review").expect("reviewed");
        story.last_review().has(if is_from_fork {
            "has 2 failing tests"
        } else {
            "No gate failed"
        });
    }
}

#[test]
#[ignore = "needs root, ip, python3, user namespaces and Linux 6.7"]
fn what_works_in_an_ordinary_step_works_in_a_check() {
    let _neighbour = Neighbour::new();
    // A name that is an address needs no entry in /etc/hosts.
    unshare(CloneFlags::CLONE_NEWUTS).unwrap();
    fs::write("/proc/sys/kernel/hostname", OWN).unwrap();
    let serve = |listening: &str, host: &str| {
        python(&format!(
            "it = socket.create_server({listening}); socket.create_connection(({host}, it.getsockname()[1]), 20)"
        ))
    };
    let everywhere = r#"("::", 0), family=socket.AF_INET6, dualstack_ipv6=True"#;
    let tries = [
        ("quiet", r#"test -z "$NO_COLOR$NODE_USE_ENV_PROXY""#.into()),
        (
            "ipv6",
            serve(r#"("::1", 0), family=socket.AF_INET6"#, r#""::1""#),
        ),
        ("both-stacks", serve(everywhere, r#""127.0.0.1""#)),
        ("own-name", serve(r#"("", 0)"#, "socket.gethostname()")),
        (
            "port-freed",
            python(r#"[socket.create_server(("", 8001)).close() for _ in "ab"]"#),
        ),
        (
            "unix",
            python(r#"import tempfile; socket.socket(socket.AF_UNIX).bind(tempfile.mktemp())"#),
        ),
        ("terminal", python("import pty; pty.openpty()")),
        (
            "memory",
            python("import multiprocessing; multiprocessing.Lock()"),
        ),
        ("base", "git diff origin/main && git log main..".into()),
        ("walk", "find . && tar c .".into()),
    ];
    let of_own_view = [
        (
            "tmp",
            "file=$(mktemp /tmp/XXXXXX) && cat $file && rm $file".into(),
        ),
        ("java", r#"test -z "$JAVA_TOOL_OPTIONS""#.into()),
    ];
    for host in [Root, Container, User] {
        let mut tries = tries.to_vec();
        if host != Container {
            tries.extend(of_own_view.clone());
        }
        let names: Vec<_> = tries.iter().map(|(name, _)| *name).collect();
        assert_eq!(
            host.lets(Story::new(), &tries)[1],
            names.join(" "),
            "{host:?}"
        );
    }
}

#[test]
#[ignore = "needs root, ip, python3 and Linux 5.19"]
fn a_test_that_only_the_limit_on_hosts_fails_is_a_blind_spot() {
    let _neighbour = Neighbour::new();
    let story = Story::new()
        .file("tests/fetches.sh", &fetch(ELSEWHERE))
        .supervisor([Verdict::accept().waiver("tests", true)]);
    story.label().expect("accepted");
    let line = format!("confines the network. Add `network: {{allow: [{ELSEWHERE}]}}`");
    story.pull().body.has("(`fetches`)").has(&line);
}
