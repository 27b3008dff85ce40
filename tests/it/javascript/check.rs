//! What `check` finds, and what it leaves alone.

use strategy_runtime::Strategy;

use super::{place, policy, tools};
use crate::support::runtime;

/// Each error's line, with its message and help.
async fn errors(script: &Strategy) -> Vec<(u32, String)> {
    let findings = runtime().check(script, &policy(&[]), &tools()).await.unwrap();
    let words = |error: &strategy_runtime::Diagnostic| {
        (place(error).0, format!("{} {}", error.message, error.help.as_deref().unwrap_or_default()))
    };
    findings.errors.iter().map(words).collect()
}

#[tokio::test]
async fn each_mistake_is_found_on_its_line() {
    for (mistake, words) in [
        ("const total = 1; totl", "did you mean `total`?"),
        ("function unused() { fetch('x') }", "call a tool"),
        ("let twice; let twice;", "already been declared"),
        ("/(/.test('')", "SyntaxError"),
        ("import { a } from 'absent'; a", "cannot find the module `absent`"),
        ("await tool('crm.get-usr', { id: 1 })", "crm.get-usr"),
        ("await tools.crm.get_usr({ id: 1 })", "crm.get_usr"),
        ("await tools['crm.get_user']({ id: 1 })", "crm.get_user"),
        ("await tools.crm.get_user({ key: input })", "`id`"),
        ("await tool('crm.get-user')", "`id`"),
    ] {
        let typed = Strategy::typescript(&format!("type Removed = 1;\n{mistake}"));
        for script in [Strategy::javascript(&format!("\n{mistake}")), typed] {
            let found = errors(&script).await;
            assert!(
                matches!(&found[..], [(2, text)] if text.contains(words)),
                "{mistake}: {found:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_correct_script_has_no_findings_and_no_type_is_checked() {
    let source = "
        const wrong: Unknown<number> = 'text';
        globalThis.shared = typeof window === 'undefined' ? 1 : window;
        const own = (tool: Function) => tool('not.a-tool');
        await tools.crm.get_user({ ...input, shared });
        await tool(input.name, { own, wrong });
        return new URL(hoisted());
        function hoisted() { return arguments[0]; }";
    assert_eq!(errors(&Strategy::typescript(source)).await, []);
}
