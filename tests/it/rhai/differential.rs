//! The interpreter takes short cuts through plain expressions, loops and functions. Generated code
//! holds those to its tree walker, and both to stock Rhai.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use strategy_runtime::Outcome;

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
        format!("{}({a} {} {b})", self.pick("   -"), self.pick("+ - * / % + - * / % & | ^"))
    }

    fn condition(&mut self, depth: u32) -> String {
        if self.one_in(12) {
            return self.pick(ODDITIES).into();
        }
        if depth > 0 && self.one_in(2) {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            return format!("{}({a} {} {b})", self.pick("  !"), self.pick("&& || == !="));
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

pub(super) fn stock() -> rhai::Engine {
    let mut stock = rhai::Engine::new();
    stock.set_max_expr_depths(0, 0).set_max_call_levels(64);
    stock.set_optimization_level(rhai::OptimizationLevel::None);
    stock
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

    let plain = script(&expressions, "BODY seen");
    let walked = sandboxed(&plain).await;
    let in_loop = sandboxed(&script(&expressions, "for once in 0..1 { BODY } seen")).await;
    let in_function =
        sandboxed(&script(&expressions, "fn all(seen) { BODY seen } all(seen)")).await;
    let in_stock: rhai::Array = stock().eval(&plain).unwrap();

    for (n, expression) in expressions.iter().enumerate() {
        assert_eq!((&in_loop[n], &in_function[n]), (&walked[n], &walked[n]), "{expression}");
        // Ordering differs from stock Rhai's for unlike types, infinities and NaN.
        let unbounded = ["nan", "huge", "/", "%"].iter().any(|part| expression.contains(part));
        if !(expression.contains(['<', '>']) && (unbounded || walked[n] == "throws")) {
            assert_eq!(walked[n], in_stock[n].to_string(), "{expression}");
        }
    }
    let values = walked.iter().filter(|seen| *seen != "throws").count();
    assert!((1500..3900).contains(&values), "{values} expressions have a value");
}

/// Where in a program a statement stands.
#[derive(Clone, Copy, Default)]
struct Within {
    /// How many functions there are to call.
    functions: u32,
    a_function: bool,
    a_loop: bool,
}

/// Programs over the variables `a`, `b` and `c`. Each loop and function has a mark, `SLOW`.
impl Generator {
    fn operand(&mut self, within: Within, depth: u32) -> String {
        let mut inner = || self.operand(within, depth.saturating_sub(1));
        let [x, y, z] = if depth == 0 { Default::default() } else { [inner(), inner(), inner()] };
        match self.0.next_u32() % 10 {
            _ if depth == 0 && !within.a_function && self.one_in(8) => self
                .pick("list[0] list[1] row.n held fixed tagged both list[c%2] row.missing")
                .into(),
            _ if depth == 0 => self.pick("a b c a b c 1 2 3 -5 7 0.5").into(),
            0 | 1 if within.functions > 0 => {
                format!("f{}({x}, {y}, {z})", self.0.next_u32() % within.functions)
            }
            2 => format!("(if {x} < {y} {{ let a = {z}; a + 1 }} else {{ b }})"),
            3 if self.one_in(8) => format!("({x} * 4611686018427387904)"),
            _ => format!("({x} {} {y})", self.pick("+ + + - - * % /")),
        }
    }

    fn statements(&mut self, within: Within, depth: u32) -> String {
        (0..=self.0.next_u32() % 3).map(|_| self.statement(within, depth)).collect()
    }

    fn statement(&mut self, within: Within, depth: u32) -> String {
        let (name, size) = (self.pick("a b c"), self.0.next_u32() % 3);
        let value = self.operand(within, size);
        let test = format!("{name} {} {value}", self.pick("< <= > >= < > == !="));
        let looping = Within { a_loop: true, ..within };
        match self.0.next_u32() % if depth == 0 { 6 } else { 12 } {
            0 => format!("let {name} = {value}; "),
            1 if within.a_loop => format!("if {test} {{ {}; }} ", self.pick("break continue")),
            2 if within.a_function => format!("if {test} {{ return {value}; }} "),
            3 if !within.a_function && self.one_in(6) => {
                format!("{} += {name}; ", self.pick("held tagged"))
            }
            6 | 7 => {
                let [yes, no] = [(); 2].map(|()| self.statements(within, depth - 1));
                format!("if {test} {{ {yes} }} else {{ {no} }} ")
            }
            8 | 9 => {
                let range = self.pick("0..3 1..=3 -1..2 4..2 0..b%3 c%2..=2");
                let (counter, body) = (self.pick("n c"), self.statements(looping, depth - 1));
                format!("for {counter} in {range} {{ SLOW {body} }} ")
            }
            10 | 11 => {
                let (k, body) = (format!("k{depth}"), self.statements(looping, depth - 1));
                let head = match self.one_in(2) {
                    true => format!("while {k} < 3 {{"),
                    false => format!("loop {{ if {k} > 2 {{ break; }}"),
                };
                format!("let {k} = 0; {head} SLOW {k} += 1; {body} }} ")
            }
            _ => format!("{name} {} {value}; ", self.pick("= += += -= *= %=")),
        }
    }

    fn program(&mut self) -> String {
        let function = |functions| {
            let within = Within { functions, a_function: true, a_loop: false };
            let (body, value) = (self.statements(within, 1), self.operand(within, 1));
            format!("fn f{functions}(a, b, c) {{ SLOW {body}; {value} }}\n")
        };
        let functions: String = (0..2).map(function).collect();
        let body = self.statements(Within { functions: 2, a_loop: true, ..Within::default() }, 2);
        format!(
            r#"{functions}
            let a = 11; let b = 4; let c = 9; let list = [3, 2.5]; let row = #{{ n: 4 }};
            let held = 5; let capture = || held; const fixed = 6; let tagged = 8; tagged.tag = 1;
            let both = 2; both.tag = 1; let capture_both = || both; let ending = "ends";
            try {{ for turn in 0..2 {{ SLOW {body} }} }} catch {{ ending = "throws"; }}
            [ending, `${{[a, b, c, capture.call(), tagged, a.tag, b.tag, c.tag, tagged.tag]}}`]"#
        )
    }
}

/// A string keeps a loop or a function from the short cut.
const WALKED: &str = "let text = \"\";";

#[tokio::test]
async fn a_loop_or_a_function_leaves_the_same_values_with_the_short_cut_and_without() {
    let (stock, mut ended, mut quicker) = (stock(), 0, 0);
    for seed in 0..1500 {
        let program = Generator(ChaCha8Rng::seed_from_u64(seed)).program();
        let (plain, slowed) = (program.replace("SLOW", ""), program.replace("SLOW", WALKED));
        let (short, walked) = (run(&plain).await, run(&slowed).await);
        assert_eq!((&short.error, &short.output), (&None, &walked.output), "{plain}");
        quicker += u32::from(short.usage.fuel * 10 < walked.usage.fuel * 9);
        // Stock Rhai orders unlike types, infinities and NaN otherwise.
        if short.output[0] == "ends" && !plain.contains("0.5") && !plain.contains("list[") {
            let expected: rhai::Array = stock.eval(&plain).unwrap();
            assert_eq!(short.output[1], expected[1].to_string(), "{plain}");
        }
        ended += u32::from(short.output[0] == "ends");
    }
    assert!((500..1400).contains(&ended) && quicker > 100, "{ended} ended, {quicker} were quicker");
}

#[tokio::test]
async fn odd_variables_mean_the_same_with_the_short_cut_and_without() {
    let many: String = (0..100).map(|n| format!("let v{n} = {n}; ")).collect();
    for script in [
        "let t = 8; t.tag = 1; let c = || t; let a = 0; for i in 0..1 { SLOW a = t; } a.tag",
        "let a = 1; let b = 2; switch 1 { 1 => let z = 0 } for i in 0..3 { SLOW z += 1 } [a, b]",
        "let a = 1; let b = 2; switch 1 { 1 => let z = 0 } for i in 0..3 { SLOW b += 1 } [a, b]",
        &format!("let a = 0; {many} for i in 0..3 {{ SLOW a += v1 + v99; v98 += 1 }} [a, v98]"),
    ] {
        let short = run(&script.replace("SLOW", "")).await;
        let walked = run(&script.replace("SLOW", WALKED)).await;
        assert_eq!((short.error, short.output), (None, walked.output), "{script}");
    }
}

#[tokio::test]
async fn recursion_meets_the_same_limit_with_the_short_cut_and_without() {
    let mut outcomes = Vec::new();
    for depth in 250..260 {
        let script = "fn down(n) { SLOW if n == 0 { 0 } else { down(n - 1) + 1 } } down(DEPTH)";
        let script = script.replace("DEPTH", &depth.to_string());
        let short = run(&script.replace("SLOW", "")).await;
        let walked = run(&script.replace("SLOW", WALKED)).await;
        assert_eq!((short.outcome, short.output), (walked.outcome, walked.output), "{depth}");
        outcomes.push(short.outcome);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::StackOverflow]);
}
