//! `check` on Python scripts.

use serde_json::{Value, json};
use strategy_runtime::{Findings, Strategy, Tool, Tools};

use super::{lines_and_messages, python};
use crate::concurrent::policy;
use crate::support::runtime;

async fn check(script: &str) -> Findings {
    drop(python(script));
    let schema = json!({ "properties": { "id": {} }, "required": ["id"], "type": "object" });
    let tool = Tool::new("t.get-user", |_: Value| async { Ok(()) }).schema(schema);
    runtime()
        .check(&Strategy::python(script), &policy(&[]), &Tools::new().with(tool))
        .await
        .unwrap()
}

#[tokio::test]
async fn each_mistake_is_found_on_its_line() {
    for (script, line, words) in [
        ("print('ran')\nif x", 2, "SyntaxError"),
        ("def f():\n    await g()", 2, "'await' outside async function"),
        ("def f():\n    return totl\ntotal = 1", 2, "`totl` is not defined"),
        ("class A:\n    n = 1\n    def f(self):\n        return n", 4, "`n` is not defined"),
        ("x = 1\nimport numpy", 2, "no module `numpy`"),
        ("x = 1\ntool('t.get_user', id=1)", 2, "did you mean `t.get-user`"),
        ("x = 1\ntool.raw('t.get_user', id=1)", 2, "did you mean `t.get-user`"),
        ("x = 1\nawait tools.t.get_usr(id=1)", 2, "no tool `t.get_usr`"),
        ("x = 1\nawait tools.t.get_user(idd=1)", 2, "id"),
        ("x = 1\nawait tools['t.get-user']({})", 2, "id"),
        ("x = 1\nawait tools.other.thing()", 2, "not allowed"),
        ("tools.t.get_user(id=1)\n2", 1, "`tools.t.get_user(…)` is never awaited"),
        ("def f():\n    user = tools.echo(1)\n    return user['a']", 2, "never awaited"),
        ("rows = [tools.echo(1)['a']]", 1, "never awaited"),
        ("x = 1\n[tools.echo(n) for n in [1]]", 2, "never awaited"),
        ("async def main(): pass\nmain()", 2, "`main(…)` is never awaited"),
        ("import asyncio\nasync def f():\n    asyncio.sleep(1)", 3, "never awaited"),
    ] {
        let findings = check(script).await;
        let found = lines_and_messages(&findings.errors);
        let is_right = matches!(found[..], [(at, text)] if at == line && text.contains(words));
        assert!(is_right, "{script}\n{found:?}");
    }
}

#[tokio::test]
async fn sound_scripts_have_no_findings() {
    for script in [
        "def f():\n    global n\n    n = 1\nf()\nreturn n, input, __name__, __file__",
        "from math import *\nfloor(1)",
        "try:\n    import numpy\nexcept ImportError:\n    numpy = None",
        "class A:\n    n: int = 1\n    m = n\ntype Pair[T] = tuple[T, T]\n[(k := n) for n in [1]], k",
        "import asyncio\ncalls = [tools.echo(n) for n in [1]]\nawait asyncio.gather(*calls)",
        "import asyncio\nall = asyncio.gather(tools.echo(1))\nawait all\nall.done()",
        "call = tools.echo(1)\nasync def later():\n    return await call\nawait later()",
        "def start(n):\n    return tools.echo(n)\nawait start(1)",
        "args = {'id': 1}\ntool('t.get-user', args)\nawait tools.t.get_user(**args)",
        "name = 'echo'\nawait tools[name](1)\ntool(name)",
        "tools = ['a']\ntools.append('b')\ndef f(tool):\n    tool('x')",
        "async def rows():\n    yield 1\n[row async for row in rows()]",
    ] {
        let findings = check(script).await;
        assert_eq!((findings.errors, findings.warnings), (vec![], vec![]), "{script}");
    }
}

#[tokio::test]
async fn what_may_be_wrong_is_a_warning() {
    for (script, words) in [
        ("import yaml", "no module `yaml`"),
        ("input is 1", "\"is\" with 'int' literal"),
        ("globals()['n'] = 1; n", "`n` is not defined"),
    ] {
        let findings = check(script).await;
        let found = lines_and_messages(&findings.warnings);
        assert!(matches!(found[..], [(1, text)] if text.contains(words)), "{script}\n{found:?}");
        assert_eq!(findings.errors, [], "{script}");
    }
}
