//! Recursion through `min` and `max`.

use expect_test::{Expect, expect};
use itertools::Itertools;

use crate::{accept, check_errors, refuse};

const GRAPH: &str = "e(x, y, w) -> int(x), int(y), int(w).";

/// Checks what keeps its best values, and the strata less those of the overflow checks.
#[track_caller]
fn check_loop(rules: &str, expected: Expect) {
    let printed = accept(&format!("{GRAPH} {rules}")).to_string();
    let shown =
        |line: &&str| line.contains("keeps the") || line.contains(" <- ") || line.starts_with("// stratum");
    let lines = printed.lines().filter(shown).filter(|line| !line.contains("$violations"));
    expected.assert_eq(&lines.map(|line| format!("{line}\n")).join(""));
}

#[track_caller]
fn check_constraints(rules: &str, expected: Expect) {
    let printed = accept(&format!("{GRAPH} {rules}")).to_string();
    let lines = printed.lines().filter(|line| line.starts_with("$violations") && line.contains(" <- "));
    expected.assert_eq(&lines.map(|line| format!("{line}\n")).join(""));
}

#[test]
fn a_copy_is_one_plain_rule_with_no_check() {
    let rules = "label[x] min= x <- e(x, _, _). label[y] min= label[x] <- e(x, y, _).";
    check_loop(
        rules,
        expect![[r#"
        label[_1] = _2 -> int(_1), int(_2). // inferred, keeps the min
        // stratum 0, recursive: label
        label[x] = x <- e(x, _1, _2).
        label[y] = _1 <- e(x, y, _2), label[x] = _1.
    "#]],
    );
    check_constraints(rules, expect![""]);
}

#[test]
fn a_helper_for_the_candidates_leaves_the_loop() {
    check_loop(
        "offer(y, d) <- y = 1, d = 0 ; far[x] = c, e(x, y, w), d = c + w.
         far[y] = m <- agg<<m = min(d)>> offer(y, d).",
        expect![[r#"
            far[_1] = _2 -> int(_1), int(_2). // inferred, keeps the min
            // stratum 0, recursive: far
            far[y] = d <- y = 1, d = 0.
            far[y] = d <- far[x] = c, e(x, y, w), d = c + w, int:lt_3[d, c] = int:lt_3[w, 0].
            far[y] = d <- offer$base(y, d).
            // stratum 1: offer
            offer(y, d) <- y = 1, d = 0.
            offer(y, d) <- far[x] = c, e(x, y, w), d = c + w.
            offer(_1, _2) <- offer$base(_1, _2).
        "#]],
    );
}

#[test]
fn a_recursive_helper_has_a_copy_that_keeps_its_best() {
    check_loop(
        "path(0, 1). path(d, y) <- path(d, x), e(x, y, 0). path(d + 1, y) <- far[x] = d, e(x, y, _).
         far[y] min= d <- path(d, y).",
        expect![[r#"
            far[_1] = _2 -> int(_1), int(_2). // inferred, keeps the min
            path$best[_1] = _2 -> int(_1), int(_2). // keeps the min
            // stratum 0, recursive: far, path$best
            path$best[y] = d <- path$best[x] = d, e(x, y, 0).
            path$best[y] = _2 <- far[x] = d, e(x, y, _1), _2 = d + 1, _2 >= d.
            far[y] = d <- path$best[y] = d.
            path$best[_2] = _1 <- path$base(_1, _2).
            // stratum 1, recursive: path
            path(d, y) <- path(d, x), e(x, y, 0).
            path(_2, y) <- far[x] = d, e(x, y, _1), _2 = d + 1.
            path(_1, _2) <- path$base(_1, _2).
        "#]],
    );
}

#[test]
fn a_helper_that_is_joined_is_stored() {
    check_loop(
        "f[1] max= 0. top(v) <- f[_] = v. both(x, v, u) <- f[x] = v, e(x, y, _), f[y] = u.
         f[y] max= int:min[v, w] <- top(v), e(_, y, w). f[y] max= int:min[v, u] <- both(x, v, u), e(x, y, _).",
        expect![[r#"
            f[_1] = _2 -> int(_1), int(_2). // inferred, keeps the max
            top$best[] = _1 -> int(_1). // keeps the max
            // stratum 0, recursive: f, top$best, both$seen
            top$best[] = v <- f[_1] = v.
            both$seen(x, v, u) <- f[x] = v, e(x, y, _1), f[y] = u.
            f[y] = _2 <- top$best[] = v, e(_1, y, w), _2 = int:min[v, w].
            f[y] = _2 <- both$seen(x, v, u), e(x, y, _1), _2 = int:min[v, u].
            top$best[] = _1 <- top$base(_1).
            both$seen(_1, _2, _3) <- both$base(_1, _2, _3).
            // stratum 1: top
            top(v) <- f[_1] = v.
            top(_1) <- top$base(_1).
            // stratum 2: both
            both(x, v, u) <- f[x] = v, e(x, y, _1), f[y] = u.
            both(_1, _2, _3) <- both$base(_1, _2, _3).
        "#]],
    );
}

#[test]
fn a_helper_with_no_improving_value_stays_in_the_loop() {
    check_loop(
        "far[1] = 0. near(x) <- far[x] < 9.
         far[y] min= w <- near(x), e(x, y, w).",
        expect![[r#"
            far[_1] = _2 -> int(_1), int(_2). // inferred, keeps the min
            // stratum 0, recursive: far, near
            near(x) <- far[x] = _1, _1 < 9.
            far[y] = w <- near(x), e(x, y, w).
        "#]],
    );
}

#[test]
fn each_head_and_each_aggregate_has_its_own_rule() {
    check_loop(
        "lo[1] = 0. hi[1] = 0.
         lo[y] = a, hi[y] = b, last[y] = b <- agg<<a = min(u), b = max(v)>> e(x, y, _), lo[x] = u, hi[x] = v.",
        expect![[r#"
            lo[_1] = _2 -> int(_1), int(_2). // inferred, keeps the min
            hi[_1] = _2 -> int(_1), int(_2). // inferred, keeps the max
            // stratum 0, recursive: lo, hi
            lo[y] = u <- e(x, y, _1), lo[x] = u, hi[x] = v.
            hi[y] = v <- e(x, y, _1), lo[x] = u, hi[x] = v.
            // stratum 1: last
            last[y] = greatest <- agg<<greatest = max(v)>> e(x, y, _1), lo[x] = u, hi[x] = v.
        "#]],
    );
    check_loop(
        "hops[1] = 0. hops[y] = m + 1 <- agg<<m = min(d)>> e(x, y, _), hops[x] = d.",
        expect![[r#"
        hops$groups[_1] = _2 -> int(_1), int(_2). // keeps the min
        // stratum 0, recursive: hops$groups
        hops$groups[y] = d <- e(x, y, _1), hops$groups[x] = m, d = m + 1, d >= m.
        hops$groups[y] = d <- e(x, y, _1), hops$base[x] = d.
        // stratum 1: hops
        hops[y] = _1 <- _1 = m + 1, hops$groups[y] = m.
        hops[_1] = _2 <- hops$base[_1] = _2.
    "#]],
    );
}

#[test]
fn another_aggregate_may_give_the_first_values() {
    check_loop(
        "f[x] = n <- agg<<n = count()>> e(x, _, _). f[y] max= f[x] <- e(x, y, _).",
        expect![[r#"
        f[_1] = _2 -> int(_1), int(_2). // inferred, keeps the max
        // stratum 0: f$base
        f$base(x, n) <- agg<<n = count()>> e(x, _1, _2).
        // stratum 1, recursive: f
        f[y] = _1 <- e(x, y, _2), f[x] = _1.
        f[_1] = _2 <- f$base(_1, _2).
    "#]],
    );
}

#[test]
fn each_step_that_can_overflow_is_checked() {
    check_constraints(
        "f[1] = 0. f[y] min= d <- f[x] = c, e(x, y, w), d = c * 3 + w, d < 99, w > 0.",
        expect![[r#"
            $violations(y, x, c, w) <- f[x] = c, e(x, y, w), w > 0, !(c >= -3074457345618258602, c <= 3074457345618258602).
            $violations2(y, x, c, w, _1) <- f[x] = c, e(x, y, w), _1 = c * 3, w > 0, !(int:lt_3[_1 + w, _1] = int:lt_3[w, 0]), (_1 >= 4611686018427387904 ; _1 <= -4611686018427387904).
            $violations3(y, x, c, w, _1) <- f[x] = c, e(x, y, w), _1 = c * 3, w > 0, !(int:lt_3[_1 + w, _1] = int:lt_3[w, 0]), (w >= 4611686018427387904 ; w <= -4611686018427387904).
        "#]],
    );
    check_constraints(
        "f[1] = 0.5. f[y] min= d <- f[x] = c, (e(x, y, 1), d = c + 1.5 ; e(y, x, _), d = c).",
        expect![[r#"
            $violations(y, x, c) <- f[x] = c, e(x, y, 1), !(c + 1.5d = c + 1.5d).
        "#]],
    );
}

#[test]
fn monotone_uses_are_accepted() {
    let rules = [
        "d[x, y] min= w <- e(x, y, w). d[x, z] min= d[x, y] + d[y, z].",
        "d[] max= 0. d[] max= w <- e(x, _, w), x <= d[].",
        "d[1] min= 0. d[y] min= v <- d[x] = v + w, e(x, y, w), int(v).",
        "d[1] min= 0. d[y] min= v <- d[x] = v, e(x, y, _), !(e(y, _, w), v > w), v < 2.5.",
        "d[1] min= 0. d[y] min= u + v <- (d[x] = u ; u = 1, x = 1), (d[x] = t, v = t + 1 ; e(x, x, v)), e(x, y, _).",
        "a[1] min= 0. b[x] max= 9 - a[x]. a[y] min= 20 - b[x] <- e(x, y, _), a[x] < b[x].",
        "d[k] = v -> int(k), decimal(v). n[1] min= 0. d[x] min= n[x]. n[y] min= w <- d[x] < 3.5, e(x, y, w).",
        "d[1] max= 1f. d[y] = m <- agg<<m = max(d[x] * 0.5)>> e(x, y, _).",
        "r[1] |= true. r[y] |= true <- r[x] = true, e(x, y, _). s[1] &= false. s[y] &= s[x] <- e(x, y, _).",
        r#"s[1] min= "a". s[y] min= string:max[s[x], "b"] <- e(x, y, _)."#,
        r#"t[1] min= #2000-01-01#. t[y] min= datetime:add[t[x], w, "hours"] <- e(x, y, w)."#,
        "d(1, 0). d(y, m) <- agg<<m = min(v + w)>> d(x, v), e(x, y, w).",
        r#"port(p), code(p:c) -> string(c). lane(a, b) -> port(a), port(b). d[p] = v -> port(p), int(v).
           d["OSL"] min= 0. d[b] min= d[a] + 1 <- lane(a, b). d["KEL"] min= d["OSL"] + 5."#,
    ];
    for rules in rules {
        let program = accept(&format!("{GRAPH} {rules}"));
        assert!(program.predicates.iter().any(|predicate| predicate.best.is_some()), "{rules}");
    }
}

#[test]
fn any_other_use_is_refused() {
    let rules = [
        "d[y] min= d[x] <- e(x, y, _), d[x] > 3.",
        "d[y] min= v <- e(x, y, _), d[x] = v, v != 3.",
        "d[y] min= v <- e(x, y, _), d[x] = v, !(v < 3).",
        "d[y] min= v <- e(x, y, _), d[x] = v, !(v + 1 > 3).",
        "d[y] min= 1 <- e(x, y, _), d[x] = 0.",
        "d[y] min= w <- e(x, y, w), d[x] = w.",
        "d[y] min= v <- e(x, y, _), d[x] = v, !e(v, _, _).",
        "d[v] min= 1 <- d[_] = v.",
        "d[y] min= d[x] * w <- e(x, y, w).",
        "d[y] min= d[x] / 2 <- e(x, y, _).",
        "d[y] min= i <- e(x, y, _), int:range(0, d[x], 1, i).",
        "d[y] min= 9 - d[x] <- e(x, y, _).",
        "d[y] min= d[x] - d[y] <- e(x, y, _).",
        "d[y] min= d[x] <- e(x, y, _). d[y] max= 1 <- d[y] = _.",
        "h(y, v) <- d[x] = v, e(x, y, _). g(v, y) <- h(y, v). d[y] min= int:abs[v] <- g(v, y).",
        "d[y] = m % 2 <- agg<<m = min(v)>> d[x] = v, e(x, y, _).",
        "d[y] = m, n[y] = c <- agg<<m = min(v), c = count()>> d[x] = v, e(x, y, _).",
        "d[y] min= d[x] <- e(x, y, _), !d[y] = _.",
        "d[y] min= d[x] <- e(x, y, _). lang:defaultValue[`d] = 9.",
        r#"t[1] = #2000-01-01#. t[2] min= datetime:add[t[1], 1, "months"]."#,
    ];
    let texts = rules.map(|rules| format!("e(1, 2, 3). d[1] = 0. {rules}"));
    check_errors(
        &texts.each_ref().map(String::as_str),
        expect![[r#"
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] <- e(x, y, _), d[x] > 3.
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule compares an improving value of `d` in a way that a better one may fail
            bound a minimum only from above, and a maximum only from below
        e(1, 2, 3). d[1] = 0. d[y] min= v <- e(x, y, _), d[x] = v, v != 3.
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule compares an improving value of `d` in a way that a better one may fail
            bound a minimum only from above, and a maximum only from below
        e(1, 2, 3). d[1] = 0. d[y] min= v <- e(x, y, _), d[x] = v, !(v < 3).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule compares an improving value of `d` in a way that a better one may fail
            bound a minimum only from above, and a maximum only from below
        e(1, 2, 3). d[1] = 0. d[y] min= v <- e(x, y, _), d[x] = v, !(v + 1 > 3).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule computes with an improving value of `d` under a negation
            compute it outside the `!`, or write the opposite comparison
        e(1, 2, 3). d[1] = 0. d[y] min= 1 <- e(x, y, _), d[x] = 0.
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule joins or equates an improving value of `d` with another value
            do that in a rule outside the recursion, which sees the final values
        e(1, 2, 3). d[1] = 0. d[y] min= w <- e(x, y, w), d[x] = w.
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule joins or equates an improving value of `d` with another value
            do that in a rule outside the recursion, which sees the final values
        e(1, 2, 3). d[1] = 0. d[y] min= v <- e(x, y, _), d[x] = v, !e(v, _, _).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule joins or equates an improving value of `d` with another value
            do that in a rule outside the recursion, which sees the final values
        e(1, 2, 3). d[1] = 0. d[v] min= 1 <- d[_] = v.
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule uses an improving value of `d` as a key
            do that in a rule outside the recursion, which sees the final values
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] * w <- e(x, y, w).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule multiplies an improving value of `d` by something other than a positive constant
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] / 2 <- e(x, y, _).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule puts an improving value of `d` through `/`
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] min= i <- e(x, y, _), int:range(0, d[x], 1, i).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule puts an improving value of `d` through `int:range`
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] min= 9 - d[x] <- e(x, y, _).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule turns an improving value of `d` into one that gets worse
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] - d[y] <- e(x, y, _).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule mixes an improving value of `d` with one that moves the other way
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] <- e(x, y, _). d[y] max= 1 <- d[y] = _.
          1:53: recursion through an aggregate: `d` aggregates `d`, and this rule gives one function both `min` and `max`
            use one function for the least value, and another for the greatest
        e(1, 2, 3). d[1] = 0. h(y, v) <- d[x] = v, e(x, y, _). g(v, y) <- h(y, v). d[y] min= int:abs[v] <- g(v, y).
          1:76: recursion through an aggregate: `d` aggregates `g`, which reads `h`, which reads `d`, and this rule puts an improving value of `g` through `int:abs`
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] = m % 2 <- agg<<m = min(v)>> d[x] = v, e(x, y, _).
          1:23: recursion through an aggregate: `d` aggregates `d`, and this rule puts an improving value of `d` through `%`
            until it is final, it may only be copied, added to, put through a built-in `min` or `max`, or multiplied by a positive constant
        e(1, 2, 3). d[1] = 0. d[y] = m, n[y] = c <- agg<<m = min(v), c = count()>> d[x] = v, e(x, y, _).
          1:76: recursion through an aggregate: `d` aggregates `d`
            a predicate must be complete before it is aggregated; remove one step of this cycle
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] <- e(x, y, _), !d[y] = _.
          1:54: recursion through negation: `d` negates `d`
            a predicate must be complete before it is negated; remove one step of this cycle
        e(1, 2, 3). d[1] = 0. d[y] min= d[x] <- e(x, y, _). lang:defaultValue[`d] = 9.
          1:33: recursion through a default value: `d` reads the default of `d`
            a predicate must be complete before it is given its default; remove one step of this cycle
        e(1, 2, 3). d[1] = 0. t[1] = #2000-01-01#. t[2] min= datetime:add[t[1], 1, "months"].
          1:44: recursion through an aggregate: `t` aggregates `t`, and this rule adds months or years with an improving value of `t`
            add days, or a shorter unit
    "#]],
    );
}

#[test]
fn the_error_points_at_the_rule() {
    expect![[r#"
        a.logic:2:1: error: recursion through an aggregate: `far` reads `d`, which aggregates `far`, and this rule compares an improving value of `d` in a way that a better one may fail
         2 | far(x) <- d[x] > 5.
           | ^^^^^^^^^^^^^^^^^^^
           = help: bound a minimum only from above, and a maximum only from below"#]].assert_eq(&refuse("d[1] min= 0.\nfar(x) <- d[x] > 5.\nd[x + 1] min= 1 <- far(x)."));
}

#[test]
fn a_long_cycle_of_helpers_compiles() {
    let helpers = (0..2000).map(|at| format!("h{at}(x, v) <- h{}(x, v).", at + 1)).join("\n");
    let program = accept(&format!("d[1] = 0. d[x] min= v <- h0(x, v). {helpers} h2000(x, v) <- d[x] = v."));
    assert_eq!(program.strata.iter().filter(|stratum| stratum.recursive).count(), 1);
}
