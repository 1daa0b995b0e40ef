//! Signs in to Entra ID, with a stored secret or else with the function's AWS identity.

use serac_model::{CloudKind, Error, Location, Result, Secret};
use serac_platform::percent::encode;

use super::{Azure, host_of};
use crate::StoredKey;
use crate::exchange::{endpoint, unreadable_answer};
use crate::oauth::{Token, TokenCall};
use crate::s3::sts_error;

const PUBLIC_LOGIN: &str = "https://login.microsoftonline.com";

impl Azure<'_> {
    pub(super) async fn bearer_token(&self, location: &Location) -> Result<Token> {
        let own = host_of(location)?.login_url().unwrap_or(PUBLIC_LOGIN);
        let (login, route) = endpoint(self.settings.login_endpoint.as_deref(), own);
        let token_call = TokenCall {
            doing: &format!("sign in to the Azure tenant {}", self.config.tenant_id),
            hint: "Check that the tenant has consented to the application, and the \
                application's secret or federated credential",
            url: format!("{login}/{}/oauth2/v2.0/token", encode(&self.config.tenant_id)),
            route,
        };
        self.call.cached_token(("bearer", login), self.sign_in(&token_call, own)).await
    }

    async fn sign_in(&self, token_call: &TokenCall<'_>, cloud: &str) -> Result<Token> {
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("scope", "https://storage.azure.com/.default"),
        ];
        let assertion;
        let stored = self.call.stored_key(CloudKind::Azure).await?;
        if let Some(StoredKey::Azure(key)) = &stored {
            form.push(("client_id", &key.client_id));
            form.push(("client_secret", key.client_secret.expose()));
        } else if let Some(client_id) = &self.settings.client_id {
            assertion = self.aws_assertion(cloud).await?;
            form.extend([
                ("client_id", client_id.as_str()),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", assertion.expose()),
            ]);
        } else {
            return Err(Error::forbidden(
                "The realm has no identity on Azure. An operator can give it one with \
                 serac realm configure --azure-client-id, or serac realm storage-key",
            ));
        }
        self.call.request_token(token_call, &form, None).await
    }

    async fn aws_assertion(&self, cloud: &str) -> Result<Secret> {
        let doing = "get a web identity token from STS";
        let hint = "Enable outbound identity federation in the AWS account, and let the server \
            use sts:GetWebIdentityToken";
        let audience = match cloud.rsplit('.').next() {
            Some("us") => "api://AzureADTokenExchangeUSGov",
            Some("cn") => "api://AzureADTokenExchangeChina",
            _ => "api://AzureADTokenExchange",
        };
        let sts = self.call.sts(self.call.own_identity().await?, None);
        let request = sts.get_web_identity_token().audience(audience).signing_algorithm("RS256");
        let attempt = || async {
            request.clone().send().await.map_err(|error| sts_error(doing, hint, &error))
        };
        let token = self.call.retry(doing, attempt).await?.web_identity_token;
        token.map(Secret::new).ok_or_else(|| unreadable_answer(doing))
    }
}
