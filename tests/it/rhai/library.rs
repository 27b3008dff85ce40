//! The functions that are added to Rhai's own.

use super::cases;

#[tokio::test]
async fn statistics_take_both_kinds_of_number_and_nothing_else() {
    cases(
        r#"
        [[1, 2].sum(), [1, 2.5].sum(), [].sum(), [#{ n: 2 }].sum(|r| r.n)] ==> [3, 3.5, 0, 2]
        [[1, 2].mean(), ["ab", "c"].mean(|s| s.len()), [].mean()] ==> [1.5, 1.5, null]
        [[2, 1.5].min(), ["a", "b"].max(), [].max(), max(1, 2)] ==> [1.5, "b", null, 2]
        [["aa", "b", "cc"].max_by(|s| s.len()), ["aa", "b", "c"].min_by(|s| s.len())] ==> ["aa", "b"]
        [0, 50, 75, 100].map(|p| [4, 1, 3, 2].percentile(p)) ==> [1.0, 2.5, 3.25, 4.0]
        [1, "2"].sum() =!> item 1 is string
        [1, ()].mean() =!> item 1 is ()
        [9223372036854775807, 1].sum() =!> overflows
        [1].percentile(101) =!> 0 to 100
        [1.256.round(2), 1250.round(-2), 3.round(2), 3.floor(), (-0.001).round(1)] ==> [1.26, 1300, 3, 3, 0.0]
        [2.5.to_fixed(0), 3.to_fixed(2), 0.125.to_fixed(2)] ==> ["3", "3.00", "0.13"]
        "#,
    )
    .await;
}

#[tokio::test]
async fn arrays_group_cut_and_join() {
    cases(
        r#"
        [1, 2, 3].group_by(|n| n % 2) ==> {"0": [2], "1": [1, 3]}
        ["ab", "ac"].index_by(|s| s[0]) ==> {"a": "ac"}
        [1, 2, 3].count_by(|n| n > 1) ==> {"false": 1, "true": 2}
        [#{}].group_by(|r| r.team) =!> `group_by` needs strings or numbers, but met ()
        [2, 1, 2.0, "2", [1], [1]].unique() ==> [2, 1, "2", [1]]
        ["a", "A", "b"].unique(|s| s.to_lower()) ==> ["a", "b"]
        [[1], [2, [3]], 4].flatten() ==> [1, 2, [3], 4]
        let a = [1, 2, 3]; [a.slice(1), a.slice(-2, -1), a.slice(0, 9), a.slice(2, 1)] ==> [[2, 3], [2], [1, 2, 3], []]
        [1, 2, 3].chunks(2) ==> [[1, 2], [3]]
        [1].chunks(0) =!> above 0
        [[1, 2].any(|n| n > 1), [].any(|n| true), [1, 2].all(|n| n > 1), [1, 2].find(|n| n > 1)] ==> [true, false, false, 2]
        [(0..3).map(|i| i * 2), (1..=3).filter(|i| i != 2)] ==> [[0, 2, 4], [1, 3]]
        #{ b: 1, a: 2 }.entries() ==> [["a", 2], ["b", 1]]
        [["a", 1], [2, 2]].from_entries() ==> {"a": 1, "2": 2}
        [[1, 2, 3]].from_entries() =!> pairs
        ["a", 1, 2.5, true].join(", ") ==> "a, 1, 2.5, true"
        ["a", ()].join(",") =!> met ()
        "#,
    )
    .await;
}

#[tokio::test]
async fn strings_are_cut_and_padded_by_character() {
    cases(
        r#"
        "a\r\n\nb\n".lines() ==> ["a", "", "b"]
        ["héllo".slice(1, 3), "héllo".slice(-2)] ==> ["él", "lo"]
        [7.pad_start(3, "0"), "é".pad_end(3), "abc".pad_start(2), "a".pad_end(2, '.')] ==> ["007", "é  ", "abc", "a."]
        [" a ".trim_start(), " a ".trim_end(), "ab".repeat(2), "a".repeat(-1)] ==> ["a ", " a", "abab", ""]
        "#,
    )
    .await;
}

#[tokio::test]
async fn regular_expressions_find_and_replace() {
    cases(
        r#"
        ["a1".regex_test(`\d`), "a12".regex_find(`\d+`), "a".regex_find(`\d`)] ==> [true, "12", null]
        "a1b22".regex_find_all(`\d+`) ==> ["1", "22"]
        "k=".regex_captures(`(\w)=(\w)?`) ==> ["k=", "k", null]
        "a1 b2".regex_captures_all(`(\w)(\d)`) ==> [["a1", "a", "1"], ["b2", "b", "2"]]
        "a, b".regex_split(`,\s*`) ==> ["a", "b"]
        "k=v".regex_replace(`(?<key>\w)=(\w)`, "$2_$key $$ $") ==> "v_k $ $"
        "a".regex_replace("a", "$5") =!> no group `5`
        "a".regex_test("(") =!> invalid regular expression
        "a".repeat(5000).regex_test("(a*)*b") ==> false
        "#,
    )
    .await;
}

#[tokio::test]
async fn csv_is_read_strictly_and_round_trips() {
    cases(
        r#"
        parse_csv("\uFEFFa,b\r\n\"x,\"\"y\n\",2\r\n\r\n,\r\n") ==> [{"a": "x,\"y\n", "b": "2"}, {"a": "", "b": ""}]
        parse_csv("1;2\n3", #{ header: false, delimiter: ";" }) ==> [["1", "2"], ["3"]]
        parse_csv("") ==> []
        parse_csv("a,b\n1,2\n3") =!> line 3: 1 fields, but the header has 2
        parse_csv("a\n\"1\n2") =!> line 2: a quote is never closed
        parse_csv("a,a\n1,2") =!> two columns are named "a"
        parse_csv("a", #{ sep: ";" }) =!> cannot use sep
        to_csv([#{ b: "x,\"", a: 1 }, #{ c: () }]) ==> "a,b,c\n1,\"x,\"\"\",\n,,\n"
        [to_csv([#{ a: 1, b: 2 }], ["b", "a"]), to_csv([[1, 2]])] ==> ["b,a\n2,1\n", "1,2\n"]
        parse_csv(to_csv([#{ a: "" }])) ==> [{"a": ""}]
        "#,
    )
    .await;
}

#[tokio::test]
async fn dates_are_unix_seconds_in_utc() {
    cases(
        r#"
        ["1970-01-02", "1970-01-01T00:00:01.5Z", "1970-01-01 01:00+01:00"].map(|d| parse_date(d)) ==> [86400.0, 1.5, 0.0]
        format_date(parse_date("2024-02-28T23:30:00-01:00")) ==> "2024-02-29T00:30:00Z"
        format_date(0, "%a %d %b %Y") ==> "Thu 01 Jan 1970"
        format_date(0, "YYYY-MM-DD") =!> %Y-%m-%d
        parse_date("2023-02-29") =!> not an ISO 8601 date
        parse_date("03/09/2024") =!> not an ISO 8601 date
        parse_date("2024-03-09T12:00[+01:00]") =!> its offset belongs before the brackets
        format_date(1709942400000) =!> divide milliseconds
        "#,
    )
    .await;
}

#[tokio::test]
async fn json_is_real_json_both_ways() {
    cases(
        r#"
        parse_json(` [1, -2.5e1, "\u00e9\ud83d\ude00\/", null, {"a": true}] `) ==> [1, -25.0, "é😀/", null, {"a": true}]
        [to_json("a\x00\"\\"), to_json([1.0, ()]), #{ "k\n": 'c' }.to_json()] ==> ["\"a\\u0000\\\"\\\\\"", "[1.0,null]", "{\"k\\n\":\"c\"}"]
        parse_json("1+1") =!> expected the end of the text at line 1, column 2
        parse_json("[1,]") =!> expected a value
        parse_json("{a: 1}") =!> a key in double quotes
        parse_json("01") =!> invalid JSON
        parse_json("1e999") =!> fits a 64-bit float
        parse_json(`"\ud83d"`) =!> invalid JSON
        parse_json("[".repeat(100000)) =!> less deeply nested
        to_json(#{ a: [0.0 / 0.0] }) =!> JSON cannot hold NaN (at `a[0]`)
        "#,
    )
    .await;
}
