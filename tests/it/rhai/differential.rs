//! In loops and functions the interpreter takes a short cut through plain expressions. Generated
//! expressions hold that to its tree walker, and both to stock Rhai.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::run;

const VARIABLES: &str = r#"
    let zero = 0; let one = 1; let seven = 7; let minus = -1; let half = 0.5; let nought = 0.0;
    let most = 9223372036854775807; let least = -most - 1; let odd = 9007199254740993;
    let huge = 1.0e308; let nan = 0.0 / nought; let tiny = 1.0e-17; let near = 0.1 + 0.2;
    let yes = true; let no = false; let text = "7"; let nothing = ();
    let list = [3, 2.5, "x", [1, 4]]; let row = #{ n: 4, f: -1.5, ok: true, inner: #{ list: [9, 8] } };
    let held = 5; let held_row = #{ n: 6 }; let capture = || held + held_row.n;
"#;
const NUMBERS: &str = "zero one seven minus half nought most least odd huge nan tiny near held 2 \
    -3 0.3 9007199254740992.0 row.n row.f held_row.n row[\"n\"] list[0] list[one] list[3][1] \
    row.inner.list[zero] row?.n list.len";
const ODDITIES: &str = "yes no text nothing row.ok row.missing row.missing?.n list[2] list[minus] \
    list[seven] list[half] row[text] seven[one] text[0] list";

struct Generator(ChaCha8Rng);

impl Generator {
    fn one_in(&mut self, chances: u32) -> bool {
        self.0.next_u32().is_multiple_of(chances)
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split(' ').collect();
        words[self.0.next_u32() as usize % words.len()]
    }

    fn number(&mut self, depth: u32) -> String {
        if depth == 0 || self.one_in(4) {
            let words = if self.one_in(12) { ODDITIES } else { NUMBERS };
            return self.pick(words).into();
        }
        if self.one_in(12) {
            return format!("list[{}]", self.number(depth - 1));
        }
        let (a, b) = (self.number(depth - 1), self.number(depth - 1));
        format!("({a} {} {b})", self.pick("+ - * / %"))
    }

    fn condition(&mut self, depth: u32) -> String {
        if self.one_in(12) {
            return self.pick(ODDITIES).into();
        }
        if depth > 0 && self.one_in(2) {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            return format!("({a} {} {b})", self.pick("&& || == !="));
        }
        let (a, b) = (self.number(depth), self.number(depth));
        format!("({a} {} {b})", self.pick("< <= > >= == !="))
    }
}

/// A script that gives each expression's type and value, or `throws`, from inside `place`.
fn script(expressions: &[String], place: &str) -> String {
    let line = |expression| {
        format!(
            "try {{ let v = {expression}; seen.push(`${{type_of(v)}} ${{v}}`); }} \
             catch {{ seen.push(\"throws\"); }}\n"
        )
    };
    let body = format!("{VARIABLES}{}", expressions.iter().map(line).collect::<String>());
    format!("let seen = []; {}", place.replace("BODY", &body))
}

async fn sandboxed(script: &str) -> Vec<String> {
    let report = run(script).await;
    serde_json::from_value(report.output).unwrap_or_else(|_| panic!("{:?}", report.error))
}

#[tokio::test]
async fn an_expression_means_the_same_in_a_loop_in_a_function_and_in_stock_rhai() {
    let mut generator = Generator(ChaCha8Rng::seed_from_u64(1));
    let expression = |n: u32| {
        if n.is_multiple_of(2) { generator.number(n / 2 % 4) } else { generator.condition(n % 3) }
    };
    let expressions: Vec<_> = (0..4000).map(expression).collect();
    let mut stock = rhai::Engine::new();
    stock.set_max_expr_depths(0, 0).set_optimization_level(rhai::OptimizationLevel::None);

    let plain = script(&expressions, "BODY seen");
    let walked = sandboxed(&plain).await;
    let in_loop = sandboxed(&script(&expressions, "for once in 0..1 { BODY } seen")).await;
    let in_function =
        sandboxed(&script(&expressions, "fn all(seen) { BODY seen } all(seen)")).await;
    let in_stock: rhai::Array = stock.eval(&plain).unwrap();

    for (n, expression) in expressions.iter().enumerate() {
        assert_eq!((&in_loop[n], &in_function[n]), (&walked[n], &walked[n]), "{expression}");
        // Ordering differs from stock Rhai's for unlike types, infinities and NaN.
        let unbounded = ["nan", "huge", "/", "%"].iter().any(|part| expression.contains(part));
        if !(expression.contains(['<', '>']) && (unbounded || walked[n] == "throws")) {
            assert_eq!(walked[n], in_stock[n].to_string(), "{expression}");
        }
    }
    let values = walked.iter().filter(|seen| *seen != "throws").count();
    assert!((2000..3900).contains(&values), "{values} expressions have a value");
}
