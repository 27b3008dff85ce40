//! Where an error points, and what it advises.

use super::{expect_failures, expect_outputs, failure, python};

#[tokio::test]
async fn an_error_points_into_the_script_by_characters() {
    for (script, line, column) in [
        ("def f():\n    é = 'é'; return 1 / 0\nf()", 2, 21),
        ("import json\nx = json.loads('{')", 2, 5),
        ("é = 1; x = = 1", 1, 12),
        ("é = 1; break", 1, 8),
        ("x = 1\ny = \0", 2, 5),
        ("x = 1\nx = eval('(')", 2, 5),
        ("import asyncio\nasync def f():\n    [][0]\nawait asyncio.gather(f())", 3, 5),
    ] {
        let error = failure(python(script)).await;
        assert_eq!((error.line, error.column), (Some(line), Some(column)), "{script}");
    }
}

#[tokio::test]
async fn a_traceback_has_the_scripts_frames_and_none_of_ours() {
    let script = "import asyncio
async def inner():
    await tools.no.such()
async def main():
    await asyncio.wait_for(inner(), 60)
asyncio.run(main())";
    let stderr = python(script).await.unwrap().stderr;
    let frames: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix("  File ")).collect();
    let expected = ["6, in <module>", "5, in main", "3, in inner"];
    assert_eq!(frames, expected.map(|place| format!("\"script.py\", line {place}")), "{stderr}");
    assert!(stderr.contains("    await tools.no.such()\n"), "{stderr}");

    let caught = "import traceback
try:
    tool('no.such')
except ToolError:
    traceback.format_exc().count('  File ')";
    expect_outputs(&[(caught, "1")]).await;
}

#[tokio::test]
async fn what_cannot_work_gives_the_reason_and_the_way_that_does() {
    let (network, threads) = ("no network: call a tool", "no threads: overlap calls");
    let processes = "cannot start a process: call a tool";
    expect_failures(&[
        ("import requests", network),
        ("import socket\nsocket.socket()", network),
        ("import urllib.request\nurllib.request.urlopen('http://127.0.0.1:9')", network),
        ("import urllib.request\nurllib.request.urlopen('https://127.0.0.1:9')", network),
        ("import asyncio\nawait asyncio.open_connection('127.0.0.1', 9)", network),
        ("import threading\nthreading.Thread(target=print).start()", threads),
        ("import concurrent.futures as f\nf.ThreadPoolExecutor().submit(print)", threads),
        ("import asyncio\nawait asyncio.to_thread(print)", threads),
        ("import subprocess\nsubprocess.run(['ls'])", processes),
        ("import os\nos.system('ls')", processes),
        ("import multiprocessing", processes),
        ("import numpy", "native code, which cannot be loaded here: use lists"),
        ("import yaml", "library folders"),
        ("open('/etc/passwd')", "only the directories that it was granted"),
        ("import tempfile\ntempfile.mkdtemp()", "as `dir`"),
    ])
    .await;
}

#[tokio::test]
async fn common_slips_get_their_remedy() {
    expect_failures(&[
        ("json.dumps(1)", "add `import json`"),
        ("total = 1\ntotl", "did you mean `total`?"),
        ("[null]", "`None`"),
        ("input()", "the run's input itself"),
        ("tools.echo(a=1)['a']", "needs `await`"),
        ("tools.echo(1)", "await it"),
        ("value = tool('echo', 1)\nawait value", "has given its value already"),
        ("import asyncio\nawait tools.echo(1)\nasyncio.run(tools.echo(1))", "`await main()`"),
        (
            "import asyncio\nget = lambda n: tool('echo', n=n)\nawait asyncio.gather(*map(get, [1]))",
            "`tools[NAME](…)` gives something to await",
        ),
        ("exit(3)", "exited with status 3"),
        ("import sys\nsys.exit('no rows')", "no rows"),
    ])
    .await;
    assert_eq!(failure(python("{tool('echo')}")).await.help, None);
}
