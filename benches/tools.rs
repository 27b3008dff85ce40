//! Fan-out beside its ideal, and MCP calls beside bare rmcp. Needs scripts/install-test-servers.

#[path = "../tests/it/support/servers.rs"]
#[allow(dead_code)]
mod servers;
mod support;

use std::process::Stdio;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use strategy_runtime::{Store, Strategy, Tool, Tools};
use support::{builder, in_turns, scratch, succeed, tokio, unlimited, wanted};

/// 200 calls of 100 ms in 50 lanes: ideally 400 ms.
fn fan_out(criterion: &mut Criterion) {
    let (tokio, folder) = (tokio(), scratch());
    let slow = Tool::new("slow", |n: Value| async move {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Ok(n)
    });
    let strategy =
        Strategy::rhai(r#"tools((0..200).map(|n| #{ tool: "slow", args: n })).map(|r| r.ok + 1)"#);
    let (tools, mut policy) = (Tools::new().with(slow), unlimited());
    policy.limits.set("concurrency", "50").unwrap();
    let mut group = criterion.benchmark_group("fan-out");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .measurement_time(Duration::from_secs(5));
    for (name, builder) in
        [("in memory", builder()), ("on disk", builder().store(Store::new(folder.path())))]
    {
        let runtime = builder.build().unwrap();
        let run = || succeed(runtime.run(&strategy).tools(tools.clone()).policy(policy.clone()));
        group.bench_function(name, |b| b.to_async(&tokio).iter(run));
    }
}

/// Two servers take turns, since each one's speed drifts with its JIT and with the core that it is on.
fn stdio_server(_: &mut Criterion) {
    const CALLS: u32 = 200;
    if !wanted("stdio") {
        return;
    }
    let (tokio, command) = (tokio(), servers::real("everything"));
    let _context = tokio.enter();
    let mut server = tokio::process::Command::new(&command);
    server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut server = server.spawn().unwrap();
    let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
    let client = tokio.block_on(().serve(pipes)).unwrap();
    let bare = || async {
        for _ in 0..CALLS {
            let args = json!({ "message": "hello" }).as_object().cloned().unwrap();
            let result =
                client.call_tool(CallToolRequestParams::new("echo").with_arguments(args)).await;
            assert_ne!(result.unwrap().is_error, Some(true));
        }
    };

    let config = json!({ "mcpServers": { "real": { "command": command } } });
    let (runtime, tools) =
        (builder().build().unwrap(), Tools::new().mcp_json(&config.to_string()).unwrap());
    let strategy = Strategy::rhai(&format!(
        r#"for i in 0..{CALLS} {{ tool("real.echo", #{{ message: "hello" }}) }}"#
    ));
    let run = || succeed(runtime.run(&strategy).tools(tools.clone()).policy(unlimited()));
    let sides =
        in_turns(401, [&mut || tokio.block_on(bare()), &mut || drop(tokio.block_on(run()))]);
    let [bare, sandbox] = sides.map(|time| time / CALLS);
    let ratio = sandbox.div_duration_f64(bare);
    println!("stdio: {sandbox:.0?} a call, {bare:.0?} through bare rmcp: {ratio:.2}x");
    tokio.block_on(tools.close());
}

criterion_group! {
    name = benches;
    config = support::criterion();
    targets = fan_out, stdio_server
}
criterion_main!(benches);
