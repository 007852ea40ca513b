//! Hears from Linux which files in some folders are opened, and which of the folders are listed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

const BUFFER_BYTES: usize = 16 << 10;
/// The kernel's queue holds 16,384 events by default.
const DRAIN_INTERVAL: Duration = Duration::from_millis(20);

pub struct Inotify {
    queue: OwnedFd,
    heard: Heard,
}

#[derive(Default)]
struct Heard {
    /// The folder of each watch.
    folders: HashMap<i32, PathBuf>,
    opened: HashSet<PathBuf>,
    listed: BTreeSet<PathBuf>,
    has_lost_events: bool,
}

impl Inotify {
    /// `None` if the user's watches are used up, or the file system sends no events.
    pub fn watch(folders: &BTreeSet<PathBuf>) -> Option<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let events = WatchFlags::OPEN | WatchFlags::ACCESS;
        let flags = events | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let mut heard = Heard::default();
        for folder in folders {
            match inotify::add_watch(&queue, folder, flags) {
                Ok(watch) => drop(heard.folders.insert(watch, folder.clone())),
                Err(Errno::NOENT | Errno::NOTDIR) => {}
                Err(_) => return None,
            }
        }
        let sample = folders.first()?;
        let _ = fs::read_dir(sample).map(Iterator::count);
        heard.drain(&queue);
        let is_heard = heard.listed.remove(sample);
        is_heard.then_some(Self { queue, heard })
    }

    /// Awaits `job`, and also returns the opened files and the listed folders, unless events were lost.
    pub async fn during<T>(
        self,
        job: impl Future<Output = T>,
    ) -> (T, Option<(HashSet<PathBuf>, BTreeSet<PathBuf>)>) {
        let Self { queue, mut heard } = self;
        let listen = async {
            loop {
                tokio::time::sleep(DRAIN_INTERVAL).await;
                heard.drain(&queue);
            }
        };
        let result = tokio::select! {
            result = job => result,
            never = listen => never,
        };
        heard.drain(&queue);
        // Closing waits some milliseconds for the kernel.
        tokio::task::spawn_blocking(|| drop(queue));
        let is_whole = !heard.has_lost_events;
        (result, is_whole.then_some((heard.opened, heard.listed)))
    }
}

impl Heard {
    fn drain(&mut self, queue: &OwnedFd) {
        let mut buffer = vec![MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = Reader::new(queue, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) => self.note(&event),
                Err(error) => {
                    self.has_lost_events |= error != Errno::WOULDBLOCK;
                    return;
                }
            }
        }
    }

    fn note(&mut self, event: &inotify::Event) {
        let kind = event.events();
        self.has_lost_events |= kind.contains(ReadFlags::QUEUE_OVERFLOW);
        let Some(folder) = self.folders.get(&event.wd()) else {
            return;
        };
        match event.file_name() {
            None if kind.contains(ReadFlags::ACCESS) => {
                self.listed.insert(folder.clone());
            }
            Some(name) if kind == ReadFlags::OPEN => {
                let name = OsStr::from_bytes(name.to_bytes());
                self.opened.insert(folder.join(name));
            }
            _ => {}
        }
    }
}
