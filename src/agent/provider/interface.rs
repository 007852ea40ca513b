//! What the proxy needs of a provider.

use axum::body::Bytes;
use futures_util::future::BoxFuture;
use http::Method;

use super::denial::Denial;
use super::sign_in::Attempt;

/// A variable's name and value.
pub type Variable = (String, String);
pub type Request = http::Request<Bytes>;

/// A format of requests and responses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    /// Anthropic's Messages API.
    Messages,
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's Chat Completions API.
    Chat,
}

/// What a request asks of a provider.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    /// A model's reply, which costs money.
    Reply(Api),
    CountTokens(Api),
    ListModels,
}

/// A path that a provider serves.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub route: Route,
    /// The path below the provider's base URL, in the spelling that was checked.
    pub path: String,
    /// The model, if the path names it and the body does not.
    pub model: Option<HostedModel>,
}

/// A vendor's model as a cloud offers it.
#[derive(Debug, Clone, PartialEq)]
pub struct HostedModel {
    pub name: String,
    /// The vendor's own name, by which the price is listed.
    pub list_name: String,
    /// What the cloud charges, as a multiple of the list price.
    pub price_factor: f64,
    /// Whether the name is that of a resource in some account, which need not be the user's.
    pub is_resource: bool,
}

/// A service that runs models, with the credential for it.
pub trait Provider: Send + Sync {
    /// The service's own address for a request to `path`.
    fn base_url(&self, path: &str) -> String;

    /// The starts of request paths that users leave at the end of an address, where they would be sent twice.
    fn surplus_endings(&self) -> &'static [&'static str] {
        &[]
    }

    /// What `path` asks for. A request to any other path is not passed on.
    fn target(&self, path: &str) -> Option<Target>;

    /// Adds the credential to a request that is otherwise complete.
    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>>;

    /// Whether a credential that is refused can be replaced.
    fn can_renew(&self) -> bool;

    /// The variables that make a program speak this provider's protocol to `url`, with `token` for its credential.
    fn variables(&self, url: &str, token: &str) -> Vec<Variable>;

    /// The paths at which an empty request tries the credential for `model`, in the order to try them.
    fn trial_paths(&self, model: Option<&str>) -> Vec<String>;

    /// What the credential has to be allowed, as a sentence for a user whose credential is refused.
    fn needs(&self) -> Option<&'static str> {
        None
    }
}

impl Route {
    pub fn method(self) -> Method {
        match self {
            Self::Reply(_) | Self::CountTokens(_) => Method::POST,
            Self::ListModels => Method::GET,
        }
    }
}

impl Target {
    /// The target for `path`, if it is one of the fixed `routes`.
    pub fn among(routes: &[(&str, Route)], path: &str) -> Option<Self> {
        let &(path, route) = routes.iter().find(|(known, _)| *known == path)?;
        Some(Self {
            route,
            path: path.to_owned(),
            model: None,
        })
    }
}

pub fn variables<const N: usize>(pairs: [(&str, &str); N]) -> Vec<Variable> {
    let pairs = pairs.into_iter();
    pairs
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}
