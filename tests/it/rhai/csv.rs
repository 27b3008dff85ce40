//! CSV as spreadsheets and people save it.

use super::cases;
use super::warnings::warnings;

#[tokio::test]
async fn empty_columns_at_the_end_and_blank_lines_change_nothing() {
    cases(
        r#"
        parse_csv("a,b,,\n1,2,,\n3,,,\n") ==> [{"a": "1", "b": "2"}, {"a": "3", "b": ""}]
        parse_csv("a,b,\r\n1,2,\r\n") ==> [{"a": "1", "b": "2"}]
        parse_csv("a,b,,\n1,2\n3,4,") ==> [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]
        parse_csv("a,b\n1,2,\n3,4,") ==> [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]
        parse_csv("  \na,b\n1,2\n \t \r\n3,4\n   ") ==> [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]
        parse_csv("a\tb\n\t\n", #{ delimiter: "\t" }) ==> [{"a": "", "b": ""}]
        parse_csv(to_csv([#{ a: " " }])) ==> [{"a": " "}]
        parse_csv("a, b\n1 , \"x, y \" \n", #{ trim: true }) ==> [{"a": "1", "b": "x, y "}]
        "#,
    )
    .await;
}

#[tokio::test]
async fn data_is_never_dropped_with_them() {
    cases(
        r#"
        parse_csv("a,,\n1,,\n2,x,") ==> [{"a": "1", "": ""}, {"a": "2", "": "x"}]
        parse_csv("a,,\n1,,x") =!> two columns are named ""
        parse_csv("a,b\n1,2,3") =!> line 2: 3 fields, but the header has 2
        parse_csv("name,note\nAda,\nSmith, John,") =!> line 3: 3 fields, but the header has 2
        parse_csv("Orders\na,b\n1,2") =!> if it is a title
        parse_csv("Orders,,\na,b,c\n1,2,3") =!> if it is a title
        parse_csv("a,b,,\n1") =!> line 2: 1 fields, but the header has 2
        "#,
    )
    .await;
}

#[tokio::test]
async fn a_key_that_the_data_spells_otherwise_warns_on_a_run_that_succeeds() {
    warnings(
        r#"
        parse_csv("id, status\n1, paid").filter(|r| r.status == "paid") =?> but it has \" status\"
        parse_csv("id, status\n1, paid").filter(|r| r.status == "paid") =?> trim: true
        parse_csv("id,Status\n1,paid").filter(|r| r.status == "paid") =?> but it has \"Status\"
        parse_csv("First Name\nAda").map(|r| r.first_name ?? "") =?> but it has \"First Name\"
        parse_csv("Status\npaid").filter(|r| "status" in r) =?> but it has \"Status\"
        parse_csv("Status\npaid")[0]["status"] =?> but it has \"Status\"
        parse_csv("Status\npaid")[0].get("status") =?> but it has \"Status\"
        to_csv(parse_csv("Status\npaid"), ["status"]) =?> but it has \"Status\"
        fn column(rows, name) { rows.map(|r| r[name]) } column(parse_csv("ID\n1"), "id") =?> but it has \"ID\"
        parse_json(`[{"userId": 1}]`).filter(|r| r.user_id == 1) =?> but it has \"userId\"
        parse_csv("id, status\n1, paid", #{ trim: true }).filter(|r| r.status == "paid")
        parse_csv("Status\npaid").map(|r| #{ status: r.Status }).map(|r| r.status)
        parse_csv("Status\npaid").map(|r| r.entries().map(|e| [e[0].to_lower(), e[1]]).from_entries()).map(|r| r.status)
        parse_csv("name\nAda").map(|r| r.game)
        let counts = #{ The: 1 }; let word = "the"; counts[word]
        let r = #{ userId: 1 }; [r.user_id ?? r.userId, r?.user_id]
        "#,
    )
    .await;
}
