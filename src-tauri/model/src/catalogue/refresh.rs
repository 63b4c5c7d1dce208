//! Fetching the tables anew. The shipped snapshot is the file that this writes.

use super::{Catalogue, FILE, sources, today};
use crate::{ModelError, Providers, Variables, fault::Fault, http};
use banyan_protocol::setup::CatalogueInfo;
use banyan_workspace::files::write_atomic;
use reqwest::{Method, Request, Url};
use serde_json::{Value, json};
use std::{collections::BTreeMap, time::Duration};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

impl Providers {
    pub fn catalogue_info(&self) -> CatalogueInfo {
        let catalogue = self.catalogue();
        CatalogueInfo { date: catalogue.date.clone(), models: catalogue.models.len() as u32 }
    }

    /// `tables` are URLs or files in place of the public ones, and the first to list a model wins. A model that none
    /// lists keeps its figures. Nothing changes unless all can be read.
    pub async fn refresh_catalogue(&self, tables: &[String], variables: &Variables) -> Result<(), ModelError> {
        let public = sources::URLS.map(String::from);
        let mut models = BTreeMap::new();
        for source in if tables.is_empty() { &public } else { tables } {
            let unusable = |cause: &str| ModelError::Other(format!("Cannot refresh from {source}: {cause}"));
            let entries =
                sources::trim(&self.table(source, variables).await.map_err(|fault| unusable(&fault.message))?);
            if entries.is_empty() {
                return Err(unusable("it is no table of LiteLLM or genai-prices with a model that Banyan knows."));
            }
            for (name, entry) in entries {
                models.entry(name).or_insert(entry);
            }
        }
        let mut catalogue = Catalogue { date: today(), ..(*self.catalogue()).clone() };
        catalogue.models.extend(models);
        let file = self.home().join(FILE);
        write_atomic(&file, catalogue.text().as_bytes())
            .map_err(|error| ModelError::Other(format!("Cannot write {}: {error}", file.display())))?;
        self.set_catalogue(catalogue);
        Ok(())
    }

    async fn table(&self, source: &str, variables: &Variables) -> Result<Value, Fault> {
        match Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) => http::json(Request::new(Method::GET, url), &self.proxies(variables), DOWNLOAD_TIMEOUT).await,
            None => {
                let bytes = tokio::fs::read(source).await.map_err(|error| Fault::fatal(error.to_string()))?;
                serde_json::from_slice(&bytes).map_err(|error| Fault::fatal(error.to_string()))
            }
        }
    }
}

impl Catalogue {
    /// A line for each model, so that two snapshots can be compared.
    fn text(&self) -> String {
        let lines: Vec<_> =
            self.models.iter().map(|(name, entry)| format!("{}:{}", json!(name), json!(entry))).collect();
        format!("{{\"date\":{},\"models\":{{\n{}\n}}}}\n", json!(self.date), lines.join(",\n"))
    }
}
