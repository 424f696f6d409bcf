//! Runs a workload on egg, and prints the seconds spent saturating and the final number of nodes.

use egg::{Pattern, Rewrite, Runner, SimpleScheduler, SymbolLang};
use serde_json::{json, Value};
use std::time::{Duration, Instant};

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn rewrite(rule: &Value) -> Rewrite<SymbolLang, ()> {
    let side = |key| text(&rule[key]).parse::<Pattern<SymbolLang>>().expect("a pattern");
    Rewrite::new(text(&rule["name"]), side("lhs"), side("rhs")).expect("a rule")
}

fn main() {
    let path = std::env::args().nth(1).expect("usage: egg-peer WORKLOAD.json");
    let workload: Value = serde_json::from_slice(&std::fs::read(path).expect("a file")).expect("JSON");
    let rules: Vec<_> = workload["rules"].as_array().expect("rules").iter().map(rewrite).collect();
    let mut runner = Runner::<SymbolLang, ()>::default()
        .with_scheduler(SimpleScheduler)
        .with_iter_limit(workload["iterations"].as_u64().expect("iterations") as usize)
        .with_node_limit(usize::MAX)
        .with_time_limit(Duration::MAX);
    for term in workload["terms"].as_array().expect("terms") {
        runner = runner.with_expr(&text(term).parse().expect("a term"));
    }
    let start = Instant::now();
    let runner = runner.run(&rules);
    let seconds = start.elapsed().as_secs_f64();
    println!("{}", json!({"seconds": seconds, "nodes": runner.egraph.total_number_of_nodes()}));
}
