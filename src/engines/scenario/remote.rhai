// Stands in for a scenario of a HUD 0.5 environment, so that each of its steps is a call on record.
fn step(title, name, args) {
    let reply = try_tool(name, args);
    if "error" in reply { throw `${title} failed: ${reply.error.message}`; }
    reply.ok
}

let set_up = step("set-up", "scenario.setup", input);
let prompt = ();
try { prompt = set_up.messages[0].content.text; } catch { }
if type_of(prompt) != "string" || prompt == "" { throw "set-up failed: the server gave no prompt"; }

let answer = tool("scenario.ask", #{ prompt: prompt });
step("submission", "scenario.submit", #{ answer: answer });

let graded = step("grading", "scenario.grade", #{});
let grade = ();
try { grade = parse_json(graded.contents[0].text); } catch { }
if type_of(grade) != "map" || type_of(grade.reward) !in ["i64", "f64"] {
    throw "grading failed: the server gave no number as `reward`";
}
if grade.isError == true { throw "grading failed: the server marked its grade with `isError`"; }
grade.reward
