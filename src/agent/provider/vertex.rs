//! Claude on Google's Vertex AI. The path names the project, the region and the model.

use futures_util::future::BoxFuture;
use http::HeaderValue;

use super::access::Access;
use super::denial::Denial;
use super::given::{Given, is_word};
use super::interface::{Api, HostedModel, Provider, Request, Route, Target, Variable, variables};
use super::key::Key;
use super::sign_in::{Attempt, Google};

pub const SWITCH_VARIABLE: &str = "CLAUDE_CODE_USE_VERTEX";
const BASE_URL_VARIABLE: &str = "ANTHROPIC_VERTEX_BASE_URL";
const PROJECT_VARIABLE: &str = "ANTHROPIC_VERTEX_PROJECT_ID";
const REGION_VARIABLE: &str = "CLOUD_ML_REGION";
const SKIP_SIGN_IN_VARIABLE: &str = "CLAUDE_CODE_SKIP_VERTEX_AUTH";
/// The start of the variables that put one model in another region.
const MODEL_REGION_PREFIX: &str = "VERTEX_REGION_CLAUDE_";
/// The pinned Claude Code's default.
const DEFAULT_MODEL: &str = "claude-opus-5-6";
/// What any region but `global` costs, as a multiple of the list price.
const REGIONAL_PRICE: f64 = 1.1;

struct Vertex {
    project: String,
    region: String,
    model_regions: Vec<Variable>,
    /// The project that is billed for a person's requests.
    quota_project: Option<HeaderValue>,
    access: Access,
}

pub fn read(given: &Given) -> Result<Key, Denial> {
    let project = given.word(&[PROJECT_VARIABLE, "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"])?;
    let project = project.ok_or_else(|| given.lacks("Vertex", PROJECT_VARIABLE, "my-project"))?;
    let region = given.word(&[REGION_VARIABLE])?;
    let region = region.ok_or_else(|| given.lacks("Vertex", REGION_VARIABLE, "global"))?;
    let mut model_regions = Vec::new();
    for name in given.names_from(MODEL_REGION_PREFIX) {
        if let Some(region) = given.word(&[name])? {
            model_regions.push((name.to_owned(), region));
        }
    }
    let mut quota_project = None;
    let (source, access) = match Access::to_gateway(given, SKIP_SIGN_IN_VARIABLE) {
        Some(access) => ("the credential for the Vertex gateway".into(), access),
        None => {
            let google = Google::find(given)?;
            quota_project = google.quota_project();
            (google.source(), Access::issued_by(google))
        }
    };
    let provider = Vertex {
        project,
        region,
        model_regions,
        quota_project,
        access,
    };
    Ok(Key::new(
        provider,
        source,
        given.address(&[BASE_URL_VARIABLE])?,
    ))
}

impl Vertex {
    /// The region in `path` and what follows it, if the path is in the user's project and in one of their regions.
    fn locate<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        let rest = path.strip_prefix(&format!("/projects/{}/locations/", self.project))?;
        let (region, call) = rest.split_once("/publishers/anthropic/models/")?;
        let mut of_models = self.model_regions.iter();
        let is_chosen = region == self.region || of_models.any(|(_, chosen)| chosen == region);
        is_chosen.then_some((region, call))
    }
}

impl Provider for Vertex {
    fn base_url(&self, path: &str) -> String {
        match self
            .locate(path)
            .map_or(&*self.region, |(region, _)| region)
        {
            "global" => "https://aiplatform.googleapis.com/v1".into(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com/v1"),
            region => format!("https://{region}-aiplatform.googleapis.com/v1"),
        }
    }

    fn target(&self, path: &str) -> Option<Target> {
        let (region, call) = self.locate(path)?;
        let (route, model) = match call.split_once(':')? {
            ("count-tokens", "rawPredict") => (Route::CountTokens(Api::Messages), None),
            (model, "rawPredict" | "streamRawPredict") => {
                (Route::Reply(Api::Messages), Some(hosted(model, region)?))
            }
            _ => return None,
        };
        Some(Target {
            route,
            path: path.to_owned(),
            model,
        })
    }

    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        let headers = request.headers_mut();
        if let Some(project) = &self.quota_project {
            headers.insert("x-goog-user-project", project.clone());
        }
        Box::pin(self.access.add_to(headers, attempt))
    }

    fn can_renew(&self) -> bool {
        self.access.can_renew()
    }

    fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        let mut variables = variables([
            (SWITCH_VARIABLE, "1"),
            (SKIP_SIGN_IN_VARIABLE, "1"),
            (BASE_URL_VARIABLE, url),
            ("ANTHROPIC_AUTH_TOKEN", token),
            (PROJECT_VARIABLE, &self.project),
            (REGION_VARIABLE, &self.region),
        ]);
        variables.extend(self.model_regions.iter().cloned());
        variables
    }

    /// The model may be in any of the regions.
    fn trial_paths(&self, model: Option<&str>) -> Vec<String> {
        let project = &self.project;
        let model = model.unwrap_or(DEFAULT_MODEL);
        let of_models = self.model_regions.iter().map(|(_, region)| region);
        let regions = of_models.chain([&self.region]);
        regions
            .map(|region| {
                format!("/projects/{project}/locations/{region}/publishers/anthropic/models/{model}:rawPredict")
            })
            .collect()
    }

    fn needs(&self) -> Option<&'static str> {
        let needs = "It needs `roles/aiplatform.user` in the project, and the model has to be enabled there.";
        self.access.can_renew().then_some(needs)
    }
}

/// The model that Vertex calls, say, `claude-haiku-4-5@20251001`.
fn hosted(name: &str, region: &str) -> Option<HostedModel> {
    let list_name = name.trim_end_matches("@default").replace('@', "-");
    is_word(&list_name).then(|| HostedModel {
        name: name.to_owned(),
        list_name,
        price_factor: if region == "global" {
            1.0
        } else {
            REGIONAL_PRICE
        },
        is_resource: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::provider::given::Place;

    fn key() -> Key {
        let variables = "ANTHROPIC_VERTEX_PROJECT_ID=p CLOUD_ML_REGION=global CLAUDE_CODE_SKIP_VERTEX_AUTH=1 \
            VERTEX_REGION_CLAUDE_HAIKU_4_5=us-east5 VERTEX_REGION_CLAUDE_5_OPUS=eu";
        read(&Given::of(Place::Machine, variables)).unwrap()
    }

    fn path(project: &str, region: &str, call: &str) -> String {
        format!("/projects/{project}/locations/{region}/publishers/anthropic/models/{call}")
    }

    #[test]
    fn each_region_has_its_host_and_its_price() {
        for (region, host, price_factor) in [
            ("global", "aiplatform.googleapis.com", 1.0),
            ("eu", "aiplatform.eu.rep.googleapis.com", 1.1),
            ("us-east5", "us-east5-aiplatform.googleapis.com", 1.1),
        ] {
            let path = path("p", region, "claude-haiku-4-5@20251001:streamRawPredict");
            assert_eq!(key().url(&path), format!("https://{host}/v1{path}"));
            let model = key().target(&path).unwrap().model.unwrap();
            assert_eq!(model.list_name, "claude-haiku-4-5-20251001");
            assert_eq!(model.price_factor, price_factor);
        }
    }

    #[test]
    fn no_other_project_region_or_call_is_served() {
        for path in [
            path("other", "global", "m:rawPredict"),
            path("p", "asia-east1", "m:rawPredict"),
            path("p", "global", "m:export"),
            path("p", "global", "../../../endpoints/1:rawPredict"),
            path("p", "global", "m%2F..:rawPredict"),
        ] {
            assert_eq!(key().target(&path), None, "{path}");
        }
    }
}
