//! Takes a request to a page that needs a session, and its outcome to a reply.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::Method;
use serac_api::{Base, Handle, Reply, Request, Route};
use serac_core::{FormResponse, Services};
use serac_model::{ErrorKind, Result};

use crate::pages::new_secret;
use crate::parts::{Notice, Outage, Page};
use crate::web::{Done, FormResult, HOME, Html, Link, PageRequest, Session, Site};

type Handler<T> = for<'a> fn(&'a PageRequest<'a>) -> BoxFuture<'a, Result<T>>;

/// A page that needs a session: its path, what shows it, and what handles its forms.
#[derive(Clone, Copy)]
pub struct PageRoute {
    path: &'static str,
    show: Handler<Page>,
    act: Option<Handler<FormResult>>,
}

impl PageRoute {
    pub fn new(path: &'static str, show: Handler<Page>) -> Self {
        Self { path, show, act: None }
    }

    pub fn with_forms(self, act: Handler<FormResult>) -> Self {
        Self { act: Some(act), ..self }
    }

    pub fn routes(self) -> impl Iterator<Item = Route> {
        let methods = [Some(Method::GET), self.act.map(|_| Method::POST)];
        methods.into_iter().flatten().map(move |method| {
            let mut route = Base::Root.open(method, self.path, self);
            route.operation = self.path;
            route
        })
    }

    async fn serve(self, site: Site<'_>) -> Result<Reply> {
        let here = self.link(site.request);
        let sign_in = Link::to("sign-in").with("next", &here);
        let Some(session) = Session::of(&site) else { return Ok(site.redirect(sign_in)) };
        match self.answer(&site, &session, here).await {
            Err(error) if error.kind == ErrorKind::NotAuthenticated => {
                let sign_in = sign_in.with("realm", &session.realm).with("ended", true);
                Ok(Session::end(&site, site.redirect(sign_in)))
            }
            Err(error) if error.kind == ErrorKind::NoSuchRealm => {
                Ok(Session::end(&site, site.redirect(sign_in)))
            }
            Err(error) => Outage::reply(&site, error),
            reply => reply,
        }
    }

    async fn answer(self, site: &Site<'_>, session: &Session, here: Link) -> Result<Reply> {
        let mut request = PageRequest::new(site, session, session.caller(site).await?, here);
        let caller_info = request.caller.caller_info(site.request.query("catalog")).await;
        let Some(act) = self.act.filter(|_| site.request.method() == Method::POST) else {
            request.caller_info = caller_info?;
            let done = request.query("done").parse::<Done>().ok();
            return self.page(&request, done.map(|done| Notice::Done(done.words()))).await;
        };
        let acted = match (caller_info, request.take_form(session)) {
            // The form's first sending may be what ended the token, by replacing its secret.
            (Err(error), Ok(form)) if error.kind == ErrorKind::NotAuthenticated => {
                Ok(request.caller.own_new_secret(&form).await?.ok_or(error)?)
            }
            (caller_info, form) => {
                request.caller_info = caller_info?;
                let acting = async { act(&request).await.map(FormResponse::from) };
                async { request.caller.once(&form?, acting).await }.await
            }
        };
        match acted {
            Ok(FormResponse::Redirect(page)) => Ok(site.redirect(page)),
            Ok(FormResponse::Report(report)) => {
                request.report = Some(Html::recorded(report));
                self.page(&request, None).await
            }
            Ok(FormResponse::Secret { principal, credentials }) => {
                new_secret::show(&request, &principal, credentials)?.reply(&request, None)
            }
            Err(error) => self.page(&request, Some(Notice::Failed(error))).await,
        }
    }

    async fn page(self, request: &PageRequest<'_>, notice: Option<Notice>) -> Result<Reply> {
        (self.show)(request).await.unwrap_or_else(Page::failed).reply(request, notice)
    }

    /// The page that was asked for, without the notice of how the browser got there.
    fn link(self, request: &Request) -> Link {
        let page = self.path.strip_prefix("/console/").filter(|page| !page.starts_with('{'));
        let query = request.queries().map(|(name, value)| (name.to_owned(), value.to_owned()));
        Link { page: page.unwrap_or(HOME), query: query.collect() }.without("done")
    }
}

impl<'a> Handle<'a, Arc<Services>> for PageRoute {
    fn handle(
        &self,
        serac: &'a Arc<Services>,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<Reply>> {
        Box::pin(self.serve(Site::new(serac, request)))
    }
}
