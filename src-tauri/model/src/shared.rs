//! What all providers and models of one process share.

use crate::{auth::Credentials, catalogue::Catalogue};
use banyan_protocol::setup::ModelSettings;
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::watch;

pub(crate) struct Shared {
    pub home: PathBuf,
    pub settings: watch::Sender<Arc<ModelSettings>>,
    pub credentials: Arc<Credentials>,
    /// Read at its first use.
    pub catalogue: Mutex<Option<Arc<Catalogue>>>,
}

impl Shared {
    pub fn new(home: &Path, settings: &ModelSettings) -> Self {
        let (settings, receiver) = watch::channel(Arc::new(settings.clone()));
        let credentials = Arc::new(Credentials::new(home, receiver));
        Self { home: home.into(), settings, credentials, catalogue: Mutex::default() }
    }

    pub fn settings(&self) -> Arc<ModelSettings> {
        self.settings.borrow().clone()
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.lock().get_or_insert_with(|| Arc::new(Catalogue::load(&self.home))).clone()
    }
}
