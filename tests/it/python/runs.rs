//! What belongs to one run and not to the snapshot, and the standard library.

use std::fs;

use super::{expect_output, expect_outputs, failure, python};
use crate::concurrent::policy;
use crate::support::Home;

#[tokio::test]
async fn the_environment_and_the_arguments_are_the_runs() {
    let script = "import os, sys\n[dict(os.environ), sys.argv, sys.path, sorted(globals())[-3:]]";
    let run = python(script).policy(policy(&[]).env("NAME", "é=1")).args(["a b"]);
    let expected = r#"[{"NAME": "é=1"}, ["script.py", "a b"], [], ["input", "os", "sys"]]"#;
    expect_output(run, expected).await;
}

#[tokio::test]
async fn every_source_of_randomness_follows_the_seed() {
    let script =
        "import random, secrets, uuid\n[random.random(), secrets.token_hex(), uuid.uuid4()]";
    let output = async |seed| python(script).seed(seed).await.unwrap().output;
    let (first, again, other) = (output(1).await, output(1).await, output(2).await);
    assert_eq!(first, again);
    assert!((0..3).all(|index| first[index] != other[index]), "{first} {other}");
}

#[tokio::test]
async fn files_left_open_are_flushed_and_one_that_cannot_be_fails_the_run() {
    let home = Home::new();
    let granted = |limits| policy(limits).dir_rw(home.path(""), "/out");
    let script = "import atexit, gzip, zipfile
text = open('/out/a.txt', 'w')
atexit.register(text.write, 'café')
packed = gzip.open('/out/a.gz', 'wt')
packed.write('packed')
archive = zipfile.ZipFile('/out/a.zip', 'w')
archive.writestr('name', '')";
    expect_output(python(script).policy(granted(&[])), "null").await;
    assert_eq!(fs::read_to_string(home.path("a.txt")).unwrap(), "café");
    let script = "import gzip, zipfile
[gzip.open('/out/a.gz', 'rt').read(), zipfile.ZipFile('/out/a.zip').namelist()]";
    expect_output(python(script).policy(granted(&[])), r#"["packed", ["name"]]"#).await;

    let script = "import os\nfile = open('/out/b', 'w')\nfile.write('x')\nos.close(file.fileno())";
    assert!(failure(python(script).policy(granted(&[]))).await.message.contains("OSError"));
}

#[tokio::test]
async fn the_standard_library_has_zones_encodings_and_compression() {
    expect_outputs(&[
        (
            "from datetime import datetime\nimport zoneinfo
[datetime(2024, month, 1, tzinfo=zoneinfo.ZoneInfo('America/New_York')).tzname() for month in (1, 7)]",
            r#"["EST", "EDT"]"#,
        ),
        ("import zoneinfo\n'Asia/Kolkata' in zoneinfo.available_timezones()", "true"),
        (
            "['日本'.encode(name).hex() for name in ('shift_jis', 'gbk', 'big5', 'euc_kr', 'utf-16-be')]",
            r#"["93fa967b", "c8d5b1be", "a4e9a5bb", "eceddce2", "65e5672c"]"#,
        ),
        (
            "import bz2, lzma, zlib\n[m.decompress(m.compress(b'a')).decode() for m in (bz2, lzma, zlib)]",
            r#"["a", "a", "a"]"#,
        ),
    ])
    .await;
    let licences = python("license()").await.unwrap().stdout;
    assert!(licences.starts_with(include_str!("../../../interpreters/python/LICENSES.txt")));
}

/// The interpreter has its own `memmove`, `memset` and `memcmp`, with a branch for each size.
#[tokio::test]
async fn bytes_are_moved_filled_and_compared_at_every_size_and_overlap() {
    let script = "
for size in [*range(40), 127, 128, 129]:
    for start, to in [(9, 0), (9, 8), (9, 9), (9, 10), (0, 9), (0, 100)]:
        data = bytearray(range(250))
        view = memoryview(data)
        view[to : to + size] = view[start : start + size]
        assert list(data) == [n - to + start if to <= n < to + size else n for n in range(250)]
    filled = b'\\xfe' * size
    assert list(filled) == [254] * size
    assert all(filled[:n] + b'a' + filled[n + 1 :] < filled for n in range(size))
size";
    expect_outputs(&[(script, "129")]).await;
}
