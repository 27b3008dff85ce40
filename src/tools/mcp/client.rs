//! Our side of a session: what it offers a server, and what it does with the server's messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rmcp::model::{
    ClientCapabilities, ClientConfig, CustomRequest, CustomResult, ElicitRequestParams,
    ElicitResult, ElicitationCapability, ErrorCode, Implementation, ProtocolVersion,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext, RoleClient};
use rmcp::{ClientHandler, ErrorData};
use serde_json::{Value, json};

use super::oauth::Tokens;
use super::questions::{self, QuestionRouter};

/// It offers no roots and no sampling.
#[derive(Clone, Default)]
pub(super) struct Client {
    /// How often the server has said that its tools changed.
    pub(super) changes: Arc<AtomicU64>,
    /// Only with one is the server told that it may ask the user.
    pub(super) questions: Option<QuestionRouter>,
    pub(super) tokens: Option<Arc<Tokens>>,
}

impl Client {
    async fn elicit(&self, params: Value, context: RequestContext<RoleClient>) -> Value {
        let Some(router) = &self.questions else { return questions::cancelled() };
        let request = match context.extensions.get::<InboundStreamOrigin>() {
            Some(InboundStreamOrigin::OutboundRequest(request)) => Some(request),
            _ => None,
        };
        let answer = context.ct.run_until_cancelled(router.answer(params, request)).await;
        answer.unwrap_or_else(questions::cancelled)
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("strategy", env!("CARGO_PKG_VERSION"));
        let mut offered = ClientCapabilities::default();
        offered.elicitation = self.questions.as_ref().map(|_| {
            ElicitationCapability::new().with_form(Default::default()).with_url(Default::default())
        });
        ClientConfig::new(offered, us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        serde_json::from_value(self.elicit(json!(params), context).await)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    /// A question whose form rmcp cannot read comes this way.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != "elicitation/create" || self.questions.is_none() {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None));
        }
        Ok(CustomResult(self.elicit(request.params.unwrap_or_default(), context).await))
    }
}
