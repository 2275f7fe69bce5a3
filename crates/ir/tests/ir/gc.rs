//! What is made of references when a function is read, and what is refused.

use chordal_ir::{Arch, text};

const HEADER: &str = "declare @poll()\ndeclare @log(i64) no_collect\ndeclare @peek() no_write\ndeclare @keep(ptr)\n";

/// The statements of `@f` after it has been read, or the error with the text that it points at.
fn lowered(attributes: &str, body: &str) -> String {
    lowered_with("%p: ptr, %x: i64", attributes, body)
}

fn lowered_with(params: &str, attributes: &str, body: &str) -> String {
    let source = format!("{HEADER}func @f({params}) {attributes} {{\n{}\nreturn\n}}", body.replace("; ", "\n"));
    match text::parse(source.as_bytes(), Some(Arch::X86_64)) {
        Ok(module) => {
            let printed = String::from_utf8(text::print(&module)).unwrap();
            assert_eq!(text::print(&text::parse(printed.as_bytes(), None).unwrap()), printed.as_bytes());
            let lines = printed.lines().skip_while(|line| !line.starts_with("func")).skip(1);
            lines.take_while(|line| line.trim() != "return").map(str::trim).collect::<Vec<_>>().join("; ")
        }
        Err(error) => format!("{}: {error}", &source[error.span.clone()]),
    }
}

#[test]
fn only_what_lives_across_a_call_that_may_collect_gets_a_root() {
    assert_eq!(
        lowered("gc", "reference %p, %x; call @log(1); call @peek(); store %p, %x; call @poll(); call @log(%x)"),
        "root_set 0, %1; call @log(1); call @peek(); store %0, %1; call @poll(); %2: i64 = root_get 0; call @log(%2)"
    );
}

#[test]
fn a_number_is_computed_where_it_is_written() {
    let body = "reference %x; %old = lshr %x, 9; call @poll(); %new = lshr %x, 9; call @log(%old); call @log(%new)";
    assert_eq!(
        lowered("gc", body),
        "root_set 0, %1; %2: i64 = lshr %1, 9; call @poll(); %3: i64 = root_get 0; %4: i64 = lshr %3, 9; \
         call @log(%2); call @log(%4)"
    );
}

#[test]
fn the_tag_of_a_nan_is_an_offset_and_its_payload_is_a_number() {
    let masked = |mask: &str| lowered("gc", &format!("reference %x; %y = and %x, {mask}; call @poll(); call @log(%y)"));
    assert_eq!(
        masked("0x7fffffffffff"),
        "root_set 0, %1; %2: i64 = and %1, 140737488355327; root_set 1 in 0, %2; call @poll(); %3: i64 = root_get 1; \
         call @log(%3)"
    );
    assert_eq!(masked("0xffffffff"), "%2: i64 = and %1, 4294967295; call @poll(); call @log(%2)");
}

#[test]
fn a_slot_may_hold_a_reference_between_safepoints_or_if_the_runtime_knows_it() {
    let between = "%s = slot 8; reference %p; call @poll(); store %s, %p; %q: ptr = load %s; call @keep(%q)";
    assert!(lowered("gc", between).ends_with("call @keep(%3)"));
    let known = "%s = slot 8; reference %p; store %s, %p; call @keep(%s); %q: ptr = load %s; call @keep(%q)";
    assert!(lowered("gc", known).ends_with("call @keep(%2)"));
}

#[test]
fn no_part_of_the_frame_hides_a_reference_from_the_collector() {
    let (plain, pair) = ("%p: ptr, %x: i64", "%s: ptr aggregate(16 align 8, 0: ptr, 8: i64)");
    let result = "%s: ptr aggregate_result(8 align 8, 0: ptr), %p: ptr";
    let (store, load) = ("reference %p; store %s, %p", "%q: ptr = load %s; reference %q; call @keep(%q)");
    let chosen = "%a = slot 8; %b = slot 8; reference %p; store %a, %p; store %b, %p; %c = icmp eq %x, 0; \
                  %s = select %c, %a, %b";
    let filled = "%s = slot 64; %end = ptr_add %s, 64; reference %p; jump fill(%s); fill(%at: ptr):; store %at, %p; \
                  %next = ptr_add %at, 8; %more = icmp ne %next, %end; branch %more, fill(%next), done; done:";
    let cases = [
        (pair, "%t = ptr_add %s, 8".into(), load),
        ("%s: ptr by_value(24 align 8)", "%t = ptr_add %s, 8".into(), load),
        (result, store.into(), "call @log(1)"),
        (plain, format!("%s = alloca %x align 8; {store}"), load),
        (plain, format!("%a = slot 64; %s = ptr_add %a, %x; {store}"), load),
        (plain, format!("%s = slot 8; lifetime_start %s; reference %s; {store}"), load),
        (plain, format!("%s = slot 64; {store}"), "%t = slot 64; memcopy %t, %s, %x"),
        (plain, chosen.into(), load),
        (plain, filled.into(), load),
    ];
    for (params, before, after) in cases {
        let across = lowered_with(params, "gc", &format!("{before}; call @poll(); {after}"));
        assert!(across.contains("a reference waits in a stack slot or an aggregate"), "{before}\ngives {across}");
        let without = lowered_with(params, "gc", &format!("{before}; {after}"));
        assert!(!without.contains("waits"), "{before}\ngives {without}");
    }
    let beside =
        "%q: ptr = load %s; reference %q; call @keep(%q); %t = ptr_add %s, 8; %n: i64 = load %t; call @log(%n)";
    assert!(lowered_with(pair, "gc", beside).ends_with("call @log(%3)"));
}

#[test]
fn a_collector_may_write_what_is_invariant_to_the_program() {
    let body = "%q: ptr = load %p invariant range(1, 9); reference %q; %n: i64 = load %q invariant; store %q, %n";
    let lowered = lowered("gc", body);
    assert!(lowered.starts_with("%2: ptr = load %0 range(1, 9); %3: i64 = load %2 invariant"), "{lowered}");
}

#[test]
fn what_cannot_be_kept_right_is_refused() {
    let lost = "an address that is computed from a reference by more than offsets and tag bits lives across";
    let waits = "a reference waits in a stack slot or an aggregate during a call that may collect";
    let cases = [
        ("", "reference %p", "reference %p: `reference` takes a function with the attribute `gc`".into()),
        ("gc", "reference i32 1", "reference i32 1: `reference` takes pointers, or integers as wide".into()),
        ("gc", "root_set 0, %p; root_set 0, %x", "root_set 0, %x: `root_set` takes a root that always holds".into()),
        (
            "gc",
            "reference %x; %y = lshr %x, 3; %q = int_to_ptr %y; call @poll(); store %q, %x",
            format!("int_to_ptr %y: {lost}"),
        ),
        (
            "gc",
            "reference %x; %y = lshr %x, 3; call @poll(); %q = int_to_ptr %y; store %q, %x",
            format!("lshr %x, 3: {lost}"),
        ),
        (
            "gc",
            "%s = slot 8; reference %p; store %s, %p; call @poll(); %q: ptr = load %s; call @keep(%q)",
            format!("load %s: {waits}"),
        ),
        (
            "gc",
            "%s = slot 16; %t = slot 16; reference %x; %u = ptr_add %s, 8; store %u, %x; memcopy %t, %s, 16; \
             call @poll(); %v = ptr_add %t, 8; %y: i64 = load %v; call @log(%y)",
            format!("load %v: {waits}"),
        ),
        (
            "gc",
            "%v: i64x2 = load %p; call @poll(); %y = extract_lane %v, 1; reference %y; call @log(%y)",
            "load %p: a reference waits in a vector during a call that may collect".into(),
        ),
        ("", "call @poll() deopt (%x)", "call @poll() deopt (%x): a call with values for deoptimisation needs".into()),
        ("gc", "root_set 1 in 0, %p", "the root that it is derived from has not been set".into()),
        ("gc", "root_set 0, %p; root_set 0 in 0, %p", "a root is always derived from the same one, or never".into()),
        ("gc", "root_set 0, %p; root_set 1 in 0, %p; root_set 2 in 1, %p", "from one that holds no reference".into()),
        ("gc", "call @poll() must_tail deopt (%x)", "deoptimisation cannot be a required tail call".into()),
        ("gc", "call @poll() deopt (i128 1)", "a value for deoptimisation is a scalar of at most 64 bits".into()),
        (
            "gc",
            "reference %p; %q = ptr_add %p, 8; call @poll() deopt (%q)",
            "deoptimisation is derived from a reference".into(),
        ),
        ("gc", "call @poll(%x, %x) as (i64 deopt, i64)", "values for deoptimisation come after all arguments".into()),
    ];
    for (attributes, body, message) in cases {
        let outcome = lowered(attributes, body);
        assert!(outcome.contains(&message), "{body}\ngives {outcome}");
    }
}
