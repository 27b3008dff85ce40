//! Which directories can be granted at all.

use std::fs;
use std::os::unix::fs::symlink;

use strategy_runtime::{ErrorKind, Policy, Runtime, Tools};

use super::probe::errno::*;
use super::probe::*;
use super::{errnos, home, readable, steps, warnings, writable};
use crate::support::{Home, builder, runtime};

async fn refusal(runtime: &Runtime, policy: Policy, tools: Tools) -> String {
    let run = runtime.run(&Probe::default().strategy()).policy(policy).tools(tools);
    let error = run.await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    error.to_string()
}

fn servers(home: &Home, at: &str) -> Tools {
    Tools::new().mcp_file(home.path(at)).unwrap()
}

const SERVERS: &str = r#"{"mcpServers": {"s": {"command": "unused", "env": {"KEY": "secret"}}}}"#;

#[tokio::test]
async fn a_grant_that_makes_no_sense_is_refused_before_the_run() {
    let home = home();
    symlink("g/sub", home.path("alias")).unwrap();
    let cases = [
        (Policy::new().dir(home.path("missing"), "/g"), "does not exist"),
        (Policy::new().dir(home.path("secret"), "/g"), "not a directory"),
        (Policy::new().dir(home.path("g"), ""), "not a usable guest path"),
        (readable(&home).dir(home.path("g/sub"), "./g/"), "is taken"),
        (readable(&home).dir_rw(home.path("g/sub"), "./g/"), "is taken"),
        (writable(&home).dir(home.path("g/sub"), "/sub"), "would not be read-only"),
        (writable(&home).dir(home.path("alias"), "/sub"), "would not be read-only"),
        (readable(&home).dir_rw(home.path("g"), "/again"), "would not be read-only"),
    ];
    for (policy, cause) in cases {
        let error = refusal(&home.runtime(), policy, Tools::new()).await;
        assert!(error.contains(cause) && error.contains("Policy::dir"), "{error}");
    }
    assert!(home.store().find("last").is_err());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn procfs_cannot_be_granted() {
    let error = refusal(runtime(), Policy::new().dir("/proc/self", "/p"), Tools::new()).await;
    assert!(error.contains("procfs"), "{error}");
}

#[tokio::test]
async fn a_writable_grant_may_lie_inside_a_read_only_one() {
    let home = home();
    let probe = Probe::new(|p| {
        p.open(SECOND, "new", CREATE);
        p.open(FIRST, "sub/new", READ);
        p.open(FIRST, "sub/new", WRITE);
    });
    let report = probe.run(readable(&home).dir_rw(home.path("g/sub"), "/out")).await;
    assert_eq!(errnos(&report), [OK, OK, ROFS]);
}

#[tokio::test]
async fn no_grant_reaches_the_run_store_or_the_code_cache() {
    let home = home();
    let above_store = home.store().path().parent().unwrap().to_owned();
    let error = refusal(&home.runtime(), Policy::new().dir(above_store, "/g"), Tools::new()).await;
    assert!(error.contains("run store") && error.contains("STRATEGY_HOME"), "{error}");

    symlink(home.path("elsewhere"), home.path("g/link")).unwrap();
    let cases = [
        ("g/not/yet", readable(&home)),
        ("g", readable(&home)),
        ("", readable(&home)),
        ("g/link/cache", writable(&home)),
    ];
    for (cache, policy) in cases {
        let runtime = builder().cache(Some(home.path(cache))).build().unwrap();
        let error = refusal(&runtime, policy, Tools::new()).await;
        assert!(error.contains("code cache") && error.contains("STRATEGY_CACHE"), "{error}");
    }
}

#[tokio::test]
async fn no_writable_grant_holds_an_mcp_file_a_symlink_to_one_or_the_compile_helper() {
    let home = home();
    home.write("g/servers.json", SERVERS);
    symlink(home.write("servers.json", SERVERS), home.path("g/link.json")).unwrap();
    for file in ["g/servers.json", "g/link.json"] {
        let error = refusal(runtime(), writable(&home), servers(&home, file)).await;
        assert!(error.contains("could rewrite") && error.contains("move that file"), "{error}");
    }
    let runtime = builder().compile_helper(home.path("g/file")).build().unwrap();
    assert!(refusal(&runtime, writable(&home), Tools::new()).await.contains("could rewrite"));
}

#[tokio::test]
async fn an_mcp_file_under_a_read_only_grant_is_hidden_by_every_name() {
    let home = home();
    let file = home.write("g/servers.json", SERVERS);
    fs::hard_link(file, home.path("g/hard")).unwrap();
    symlink("../servers.json", home.path("g/sub/soft")).unwrap();
    let probe = Probe::new(|p| {
        for path in ["servers.json", "hard", "sub/soft"] {
            p.open(FIRST, path, READ);
            p.stat(FIRST, path, true);
        }
        p.list(FIRST, 256, 0);
    });
    let run = runtime().run(&probe.strategy()).policy(readable(&home));
    let report = run.tools(servers(&home, "g/servers.json")).await.unwrap();
    assert_eq!(errnos(&report)[..6], [NOENT; 6]);
    let listed: Vec<_> = dirents(steps(&report)[6].filled()).into_iter().map(|e| e.0).collect();
    assert_eq!(listed, [".", "..", "file", "sub"]);
    assert!(warnings(&report).contains("so it is hidden"));
}

#[tokio::test]
async fn a_narrowed_grant_cannot_be_widened_by_swapping_in_a_symlink() {
    let home = home();
    let child = writable(&home).narrow(&Policy::new().dir(home.path("g/sub"), "/sub"));
    let probe = Probe::new(|p| _ = p.open(FIRST, "inner", READ));
    assert_eq!(errnos(&probe.run(child.clone()).await), [OK]);
    fs::remove_dir_all(home.path("g/sub")).unwrap();
    symlink("..", home.path("g/sub")).unwrap();
    assert!(refusal(runtime(), child, Tools::new()).await.contains("cannot grant"));
}

#[tokio::test]
async fn a_new_run_creates_a_missing_writable_directory_but_not_its_parents() {
    let home = Home::new();
    let run = |dir: &str, dry_run| {
        let policy = Policy::new().dir_rw(home.path(dir), "/out");
        crate::support::rhai(r#"write_file("/out/a", "b")"#).policy(policy).dry_run(dry_run)
    };
    assert!(run("out", true).await.is_err() && !home.path("out").exists());
    assert!(run("typo/out", false).await.is_err() && !home.path("typo").exists());
    run("out", false).await.unwrap();
    assert_eq!(std::fs::read(home.path("out/a")).unwrap(), b"b");
}

#[tokio::test]
async fn no_writable_grant_holds_a_servers_command_or_script() {
    let home = home();
    let (script, planted) = (home.write("g/server.py", ""), home.path("g/sub"));
    for server in [
        serde_json::json!({ "command": "python3", "args": [script] }),
        serde_json::json!({ "command": "sh", "args": ["-c", "exec python3 server.py"], "cwd": home.path("g") }),
        serde_json::json!({ "command": "not-there-yet", "env": { "PATH": planted } }),
    ] {
        let config = serde_json::json!({ "mcpServers": { "s": server } }).to_string();
        let error =
            refusal(&home.runtime(), writable(&home), Tools::new().mcp_json(&config).unwrap())
                .await;
        assert!(error.contains("could rewrite"), "{error}");
    }
}
