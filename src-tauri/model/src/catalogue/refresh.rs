//! Fetching the tables anew. The shipped snapshot is the file that this writes.

use super::{Catalogue, FILE, sources, today};
use crate::{ModelError, fault::Fault, http};
use banyan_protocol::setup::CatalogueInfo;
use banyan_workspace::{files::write_atomic, http::Proxies, json};
use reqwest::{Method, Request, Url};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

impl Catalogue {
    pub fn info(&self) -> CatalogueInfo {
        CatalogueInfo { date: self.date.clone(), models: self.models.len() as u32 }
    }

    /// Writes the result into `home`.
    pub async fn refreshed(&self, tables: &[String], proxies: &Proxies, home: &Path) -> Result<Self, ModelError> {
        let public = sources::URLS.map(String::from);
        let mut models = BTreeMap::new();
        for source in if tables.is_empty() { &public } else { tables } {
            let unusable = |cause: &str| ModelError::other(format!("Cannot refresh from {source}: {cause}"));
            let entries =
                sources::trim(&table(source, proxies).await.map_err(|fault| unusable(&fault.message.english))?);
            if entries.is_empty() {
                return Err(unusable("it is no table of LiteLLM or genai-prices with a model that Banyan knows."));
            }
            for (name, entry) in entries {
                models.entry(name).or_insert(entry.into());
            }
        }
        let mut catalogue = Catalogue { date: today(), ..self.clone() };
        catalogue.models.extend(models);
        let file = home.join(FILE);
        write_atomic(&file, catalogue.text().as_bytes())
            .map_err(|error| ModelError::other(format!("Cannot write {}: {error}", file.display())))?;
        Ok(catalogue)
    }

    /// A line for each model, so that two snapshots can be compared.
    pub(super) fn text(&self) -> String {
        let lines: Vec<_> =
            self.models.iter().map(|(name, entry)| format!("{}:{}", json!(name), json!(entry.get()))).collect();
        format!("{{\"date\":{},\"models\":{{\n{}\n}}}}\n", json!(self.date), lines.join(",\n"))
    }
}

async fn table(source: &str, proxies: &Proxies) -> Result<Value, Fault> {
    if let Some(url) = Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        return http::json(Request::new(Method::GET, url), proxies, DOWNLOAD_TIMEOUT).await;
    }
    let file = PathBuf::from(source);
    let table = tokio::task::spawn_blocking(move || json::read_existing(&file)).await;
    table.map_err(std::io::Error::other).flatten().map_err(|error| Fault::fatal(error.to_string()))
}
