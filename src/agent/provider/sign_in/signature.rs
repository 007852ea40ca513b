//! Signs a request with AWS's Signature Version 4.

use hmac::{Hmac, Mac};
use reqsign_aws_v4::{Credential, PayloadHash, PercentEncodingMode, RequestSigner};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Context, SignRequest};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::agent::provider::denial::Denial;

#[derive(Clone)]
pub struct Keys {
    pub id: SecretString,
    pub secret: SecretString,
    pub session_token: Option<SecretString>,
}

pub async fn sign(
    request: &mut http::Request<impl AsRef<[u8]>>,
    keys: &Keys,
    service: &str,
    region: &str,
) -> Result<(), Denial> {
    let signer = RequestSigner::new(service, region);
    sign_with(signer, request, keys).await.map_err(|error| {
        Denial::new(
            format!("the request cannot be signed: {error}"),
            "Check that the AWS keys are whole, and each on one line.",
        )
    })
}

async fn sign_with(
    signer: RequestSigner,
    request: &mut http::Request<impl AsRef<[u8]>>,
    keys: &Keys,
) -> reqsign_core::Result<()> {
    let (mut signed, ()) = http::Request::new(()).into_parts();
    signed.method = request.method().clone();
    signed.uri = request.uri().clone();
    // A company's outbound proxy may rewrite other headers, which would break the signature.
    for (name, value) in request.headers() {
        if name == "content-type" || name.as_str().starts_with("x-amz") {
            signed.headers.append(name, value.clone());
        }
    }
    let hash = format!("{:x}", Sha256::digest(request.body()));
    signed.extensions.insert(PayloadHash::new(hash)?);
    let session_token = keys.session_token.as_ref();
    let credential = Credential {
        access_key_id: keys.id.expose_secret().into(),
        secret_access_key: keys.secret.expose_secret().into(),
        session_token: session_token.map(|token| token.expose_secret().into()),
        expires_in: None,
    };
    // Every service but S3 escapes the path a second time before it signs.
    let signer = signer.with_percent_encoding_mode(PercentEncodingMode::Double);
    let context = Context::new().with_crypto(Sha256Only);
    signer
        .sign_request(&context, &mut signed, Some(&credential), None)
        .await?;
    request.headers_mut().extend(signed.headers);
    Ok(())
}

/// Gives the signer the hashes that Galley already has. The signature uses no SHA-1.
#[derive(Debug)]
struct Sha256Only;

impl CryptoProvider for Sha256Only {
    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        Ok(Sha256::digest(input).into())
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        Ok(mac.chain_update(input).finalize().into_bytes().into())
    }

    fn sha1(&self, _input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        Err(reqsign_core::Error::config_invalid("there is no SHA-1"))
    }

    fn hmac_sha1(&self, _key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        self.sha1(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected signature is botocore's for the same request.
    #[tokio::test]
    async fn a_path_with_escapes_is_signed_as_the_aws_sdk_signs_it() {
        let url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/arn%3Aaws%3Aprofile%2Fa1/invoke?beta=true";
        let request = http::Request::post(url).header("content-type", "application/json");
        let mut request = request.header("user-agent", "any").body("{}").unwrap();
        let keys = Keys {
            id: "id".into(),
            secret: "secret".into(),
            session_token: Some("session".into()),
        };
        let time = "2026-01-02T03:04:05Z".parse().unwrap();
        let signer = RequestSigner::new("bedrock", "us-east-1").with_time(time);
        sign_with(signer, &mut request, &keys).await.unwrap();
        assert_eq!(
            request.headers()["authorization"].to_str().unwrap(),
            "AWS4-HMAC-SHA256 Credential=id/20260102/us-east-1/bedrock/aws4_request, SignedHeaders=content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=489d00a6adb8cd9e3dfaf18897d6d83d862bb9441d66cea120a438100c0ea9a7"
        );
    }
}
