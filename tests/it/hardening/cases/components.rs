//! Generated components, held to the same checks as [`modules`].

use super::scripts::OnPanic;
use super::{Dice, modules};

const TEMPLATE: &str = include_str!("../../../guests/component.wat");
const REQUEST: &str = r#"{\"tool\":\"shop.put\",\"args\":1}"#;

/// `AT` is a pointer, `SIZE` a length, `OUT` a stream and `WAIT` a pollable. A few of each are wild.
const STEPS: [&str; 14] = [
    "(call $dispatch (i32.const 0) (i32.const 28) (i32.const 1024))",
    "(call $dispatch AT SIZE AT)",
    "(call $write OUT AT SIZE AT)",
    "(call $write_zeroes OUT (i64.extend_i32_u SIZE) AT)",
    "(call $drop_output OUT)",
    "(call $block WAIT)",
    "(call $print_digit (call $ready WAIT))",
    "(call $drop_pollable WAIT)",
    "(i32.store (i32.const 64) WAIT) (i32.store (i32.const 68) WAIT)
     (call $poll (i32.const 64) (i32.const 2) (i32.const 72))
     (call $print_digit (i32.load (i32.const 76)))",
    "(i64.store AT (call $now)) (call $print (i32.const 96) (i32.const 40))",
    "(call $random (i64.extend_i32_u SIZE) AT) (call $print (i32.const 32768) (i32.const 4))",
    "(drop (memory.grow (i32.mul SIZE SIZE)))",
    "(call $print AT SIZE)",
    "(call $output (i32.const 26) (i32.const 1))",
];

fn step(dice: &mut Dice<'_>) -> String {
    let mut step = dice.pick(&STEPS).to_owned();
    let timers = ["(call $timer (i64.const 0))", "(call $timer (i64.const 300000))"];
    for (word, tame) in [
        ("AT", ["(i32.const 96)", "(i32.const 128)"]),
        ("SIZE", ["(i32.const 0)", "(i32.const 9)"]),
        ("WAIT", [dice.pick(&timers), "(call $subscribe OUT)"]),
        ("OUT", ["(call $stdout)"; 2]),
    ] {
        while step.contains(word) {
            let wild = format!("(i32.const {})", dice.pick(&[1, 2, 3, 65535, 65536, -1]));
            step = step.replacen(word, if dice.one_in(20) { &wild } else { dice.pick(&tame) }, 1);
        }
    }
    step
}

/// Components within components, whose modules have memories and tables.
fn parts(dice: &mut Dice<'_>, depth: usize) -> String {
    let module =
        format!("(core module $m (memory {}) (table {} funcref))", dice.up_to(3), dice.up_to(9));
    let mut text = [module, "(core instance (instantiate $m))".repeat(dice.up_to(2))].concat();
    if depth > 0 {
        let instances = "(instance (instantiate $c))".repeat(dice.up_to(2));
        text.push_str(&format!("(component $c {}) {instances}", parts(dice, depth - 1)));
    }
    text
}

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (depth, steps) = (dice.up_to(2), dice.several(10, step).join("\n"));
    let text = TEMPLATE.replace("ITEMS", &parts(dice, depth)).replace("BODY", &steps);
    let text = text.replace("DATA", REQUEST);
    let _steps = OnPanic(&steps);
    modules::check(wat::parse_str(text).unwrap(), dice)
}
