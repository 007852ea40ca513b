//! The folder that lets a batch outlive its process: the results and the spend so far, and each trial's evidence.

use std::cell::{Ref, RefCell};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracing::info;

use crate::agent::Meter;
use crate::eval::history::{History, RESULTS};
use crate::eval::results::Run;
use crate::input::InvalidInput;
use crate::report::cost;
use crate::trace::{Allowance, Usage};

/// A kill forgets at most what was counted in this time.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

pub struct BatchFolder {
    path: PathBuf,
    run: RefCell<Run>,
    /// What earlier processes spent. The meter counts this one's, and allows the rest of the cap.
    spent_before: Usage,
    meter: Meter,
    _lock: File,
}

impl BatchFolder {
    /// The folder under `top` for the batch with this `digest`: the last one if that is unfinished, and else a new one.
    pub fn usual(top: &Path, digest: &str) -> PathBuf {
        let entries = fs::read_dir(top).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        let last = paths
            .filter(|path| path.to_string_lossy().ends_with(digest))
            .max();
        let unfinished = last.filter(|path| read(path).is_ok_and(|run| run.has_errors()));
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
        unfinished.unwrap_or_else(|| top.join(format!("{time}-{digest}")))
    }

    /// Opens `path` for the `planned` run, which takes over whatever the folder has of it.
    pub fn open(path: &Path, mut planned: Run, cap: Allowance) -> Result<Self> {
        let shown = path.display();
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .and_then(|()| File::create(path.join(".lock")))
            .with_context(|| format!("cannot write {shown}"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!(InvalidInput(format!(
                "Another run is working on the batch in {shown}. Wait for it, or name another `--batch`."
            )));
        }
        if path.join(RESULTS).exists() {
            let earlier = read(path)?;
            info!(
                "The batch in {shown} goes on. So far: {}",
                cost(earlier.usage)
            );
            planned.take_over(earlier).map_err(|cause| {
                InvalidInput(format!(
                    "The batch in {shown} {cause}. Name another `--batch`."
                ))
            })?;
        }
        let folder = Self {
            path: path.canonicalize()?,
            spent_before: planned.usage,
            meter: Meter::new(&Default::default(), cap.less(planned.usage)),
            run: RefCell::new(planned),
            _lock: lock,
        };
        folder.update(|_| ())?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    pub fn run(&self) -> Ref<'_, Run> {
        self.run.borrow()
    }

    /// Changes the results, and saves them with the spend so far. The file is whole whenever the process dies.
    pub fn update(&self, change: impl FnOnce(&mut Run)) -> Result<()> {
        let mut run = self.run.borrow_mut();
        change(&mut run);
        run.usage = self.spent();
        let saved = tempfile::NamedTempFile::new_in(&self.path).and_then(|mut file| {
            file.write_all(&serde_json::to_vec_pretty(&*run)?)?;
            Ok(file.persist(self.path.join(RESULTS))?)
        });
        saved.with_context(|| format!("cannot save the batch in {}", self.path.display()))?;
        Ok(())
    }

    /// Runs `work`, and saves the spend whenever it has grown. Spend that cannot be saved ends the work.
    pub async fn saving_spend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = tokio::select! {
            result = work => result,
            error = self.keep_saving() => Err(error),
        };
        self.update(|_| ())?;
        result
    }

    async fn keep_saving(&self) -> anyhow::Error {
        loop {
            tokio::time::sleep(SAVE_INTERVAL).await;
            let has_grown = self.run().usage != self.spent();
            if has_grown && let Err(error) = self.update(|_| ()) {
                return error;
            }
        }
    }

    fn spent(&self) -> Usage {
        let mut spent = self.spent_before;
        spent += self.meter.usage();
        spent
    }
}

fn read(folder: &Path) -> Result<Run> {
    Ok(History::load_last(folder)?)
}
