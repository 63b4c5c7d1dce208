//! One window for each data folder. The first process holds a lock there; a later one leaves a request beside it.

use banyan_protocol::{CommandId, Failure};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

const REQUEST: &str = "request";
const PAUSE: Duration = Duration::from_millis(20);
/// Longer than a window takes to start, or to quit.
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Instance {
    requests: PathBuf,
    lock: File,
    watcher: Option<RecommendedWatcher>,
}

pub enum Launch {
    First(Instance),
    /// The process that has the window has taken the request.
    HandedOver,
}

pub fn claim(home: &Path, folder: Option<&Path>) -> Result<Launch, Failure> {
    let requests = home.join("launches");
    let lock = fs::create_dir_all(&requests).and_then(|()| File::create(requests.join("lock")));
    let lock = lock.map_err(|error| Failure::new(format!("Cannot write in {}: {error}", requests.display())))?;
    let instance = Instance { requests, lock, watcher: None };
    if instance.try_lock()? {
        // These requests were left by launches that were killed while they waited.
        take_requests(&instance.requests);
        return Ok(Launch::First(instance));
    }
    let draft = instance.requests.join(CommandId::random().as_str());
    let request = draft.with_extension(REQUEST);
    fs::write(&draft, folder.unwrap_or(Path::new("")).to_string_lossy().as_bytes())?;
    fs::rename(&draft, &request)?;
    let began = Instant::now();
    while request.exists() {
        let is_ours = instance.try_lock()?;
        if is_ours || began.elapsed() > TIMEOUT {
            let _ = fs::remove_file(&request);
            let stuck = || Failure::new(format!("Banyan is already open on {}, but does not answer.", home.display()));
            return if is_ours { Ok(Launch::First(instance)) } else { Err(stuck()) };
        }
        thread::sleep(PAUSE);
    }
    Ok(Launch::HandedOver)
}

impl Instance {
    fn try_lock(&self) -> Result<bool, Failure> {
        match self.lock.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Calls `launched` with the folder of each later launch.
    pub fn listen(mut self, launched: impl Fn(Option<PathBuf>) + Send + Sync + 'static) -> Self {
        let requests = self.requests.clone();
        let serve = Arc::new(move || take_requests(&requests).into_iter().for_each(&launched));
        let on_change = serve.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Listing the folder is itself an access.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                on_change();
            }
        });
        let watching = watcher.and_then(|mut it| it.watch(&self.requests, RecursiveMode::NonRecursive).map(|()| it));
        self.watcher = watching.inspect_err(|error| tracing::warn!("cannot hear later launches: {error}")).ok();
        serve();
        self
    }

    pub fn stop_listening(&mut self) {
        self.watcher = None;
    }
}

fn take_requests(requests: &Path) -> Vec<Option<PathBuf>> {
    let files = fs::read_dir(requests).into_iter().flatten().flatten().map(|entry| entry.path());
    let take = |file: PathBuf| {
        let folder = fs::read_to_string(&file).ok()?;
        fs::remove_file(file).ok()?;
        Some((!folder.is_empty()).then(|| folder.into()))
    };
    files.filter(|file| file.extension().is_some_and(|extension| extension == REQUEST)).filter_map(take).collect()
}
