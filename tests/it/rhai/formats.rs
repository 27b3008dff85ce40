//! Digests, encodings, URLs, time zones, YAML and TOML. The digests and the instants were computed
//! with Python's standard library.

use strategy_runtime::Outcome;

use super::{cases, run};

#[tokio::test]
async fn digests_and_encodings() {
    cases(
        r#"
        sha256("Zoë") ==> "c6a12698582fc1104ea24107a2d7268145ff06ef859707729d01fd060897f067"
        hmac_sha256("key", "message") ==> "6e9ef29b75fffc5b7abae527d58fdadb2fe42e7219011976917343065f58ed4a"
        hmac_sha256(from_base64_blob("a2V5"), "message").from_hex().to_base64() ==> "bp7ym3X//Ft6uuUn1Y/a2y/kLnIZARl2kXNDBl9Y7Uo="
        sha256(#{}) =!> needs a string or a blob, not map
        [to_base64("Zoë?>>"), to_base64_url("Zoë?>>")] ==> ["Wm/Dqz8+Pg==", "Wm_Dqz8-Pg"]
        [from_base64("Wm/Dqz8+Pg=="), from_base64("Wm_Dqz8-Pg"), from_base64("YW\nJj")] ==> ["Zoë?>>", "Zoë?>>", "abc"]
        from_base64("/w==") =!> `from_base64_blob` gives its bytes
        from_base64("a!") =!> is not Base64
        from_hex("xy") =!> is not hex
        ["e\u0308".normalize(), "ë".normalize("NFD").len(), "ﬁ²".normalize("NFKC")] ==> ["ë", 2, "fi2"]
        "a".normalize("nfx") =!> is not a normal form
        "#,
    )
    .await;
}

#[tokio::test]
async fn urls() {
    cases(
        r#"
        [url_encode("a b/ö&~"), url_encode(7), url_decode("a%20b+%C3%B6")] ==> ["a%20b%2F%C3%B6%26~", "7", "a b+ö"]
        url_decode("%FF") =!> not UTF-8
        parse_url("HTTPS://ada@Example.com/a/../b c?q=x+y&t=1&t=2&t=3#top") ==> {"url": "https://ada@example.com/b%20c?q=x+y&t=1&t=2&t=3#top", "scheme": "https", "username": "ada", "password": null, "host": "example.com", "port": 443, "path": "/b%20c", "query": {"q": "x y", "t": ["1", "2", "3"]}, "fragment": "top"}
        parse_url("../c?n=2", "http://example.com:81/a/b/").url ==> "http://example.com:81/a/c?n=2"
        parse_url("/c") =!> give it a base
        parse_query("?a=1&b=%26") ==> {"a": "1", "b": "&"}
        to_query(#{ q: "a b&c", n: 2, t: [1, 2], none: () }) ==> "n=2&q=a+b%26c&t=1&t=2"
        "#,
    )
    .await;
}

#[tokio::test]
async fn time_zones() {
    cases(
        r#"
        parse_date("2024-07-01 09:00", "Europe/Berlin") ==> 1719817200.0
        parse_date("2024-07-01T09:00[Europe/Berlin]") ==> 1719817200.0
        parse_date("2024-07-01T07:00Z", "Asia/Tokyo") ==> 1719817200.0
        parse_date("2024-03-10 02:30", "America/New_York") ==> 1710055800.0
        parse_date("2024-11-03 01:30", "America/New_York") ==> 1730611800.0
        format_date(1719817200.0, "%F %R %:z %Z", "America/Los_Angeles") ==> "2024-07-01 00:00 -07:00 PDT"
        format_date(0, "%R", "asia/kolkata") ==> "05:30"
        format_date(0, "%R", "Europe/Berln") =!> did you mean "Europe/Berlin"?
        format_date(0, "Europe/Berlin") =!> any zone after that
        "#,
    )
    .await;
}

#[tokio::test]
async fn yaml_and_toml() {
    cases(
        r#"
        parse_yaml("\uFEFFa: [1, 2.5, no, true, ~]\r\n7: |\r\n  x\r\n") ==> {"a": [1, 2.5, "no", true, null], "7": "x\n"}
        parse_yaml("base: &b {x: 1, y: 1}\nown: {y: 2, <<: *b}").own ==> {"x": 1, "y": 2}
        parse_yaml("id: 18446744073709551615") ==> {"id": 18446744073709551615}
        [parse_yaml(""), parse_yaml_all("1\n---\n2\n")] ==> [null, [1, 2]]
        parse_yaml("1\n---\n2") =!> `parse_yaml_all` gives them
        parse_yaml("a: 1\na: 2") =!> invalid YAML on line 2
        parse_yaml("a: 1\nb: [") =!> invalid YAML on line
        parse_yaml("a: !!int x") =!> does not fit its tag
        parse_toml("n = 0x1_0\nf = -1_0.5\nday = 2024-03-09\n[[t]]\nk.j = true") ==> {"n": 16, "f": -10.5, "day": "2024-03-09", "t": [{"k": {"j": true}}]}
        parse_toml("a = 1\na = 2") =!> invalid TOML on line 2
        parse_toml("\na = 9223372036854775808") =!> on line 2: the number does not fit
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_hostile_document_ends_the_run_within_its_limits() {
    for (script, outcomes) in [
        (r#"parse_yaml("- ".repeat(100000))"#, [Outcome::StackOverflow, Outcome::Failed]),
        (r#"parse_toml("a = " + "[".repeat(100000))"#, [Outcome::Failed; 2]),
    ] {
        let report = run(script).await;
        assert!(outcomes.contains(&report.outcome), "{script}\n{:?}", report.error);
    }
}
