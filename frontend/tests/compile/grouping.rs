//! Aggregates, sorting and series.

use corsac_frontend::Literal;
use expect_test::expect;

use crate::{accept, check_clauses, check_errors};

const SALE: &str = "sale[s, d] = v -> string(s), int(d), int(v).";

#[test]
fn an_aggregate_that_needs_nothing_more_is_one_rule() {
    check_clauses(
        &format!(
            "{SALE}
             n[s] = c, low[s] = m <- agg<<c = count(), m = min(v)>> sale[s, _] = v.
             due[s] += sale[s, _] * 2.
             weekly[d / 7] max= sale[_, d].
             all[] &= int:gt_3[sale[_, _], 0]."
        ),
        expect![[r#"
            n[s] = c, low[s] = m <- agg<<c = count(), m = min(v)>> sale[s, _1] = v.
            due[s] = sum <- agg<<sum = total(_3)>> sale[s, _2] = _1, _3 = _1 * 2.
            weekly[_3] = greatest <- agg<<greatest = max(_1)>> sale[_2, d] = _1, _3 = d / 7.
            all[] = least <- agg<<least = min(_4)>> sale[_2, _3] = _1, _4 = int:gt_3[_1, 0].
        "#]],
    );
}

#[test]
fn results_that_need_more_pass_through_a_hidden_function() {
    check_clauses(
        &format!(
            "{SALE} wide[] = n -> float(n).
             wide[] = n <- agg<<n = count()>> sale[_, _] = _.
             mean[s] = m, n[s] = c <- agg<<m = average(v), c = count()>> sale[s, _] = v.
             only[s] = x <- agg<<x = ambig(v)>> sale[s, _] = v."
        ),
        expect![[r#"
            wide$groups[] = n <- agg<<n = count()>> sale[_1, _2] = _3.
            wide[] = _1 <- wide$groups[] = n, _1 = int:float:convert[n].
            mean$groups(s; c, sum) <- agg<<c = count(), sum = total(v)>> sale[s, _1] = v.
            mean$decimal[s] = sum_1 <- agg<<sum_1 = total(piece)>> mean$groups(s; c, sum), _1 = int:max[int:min[sum / c, 1000000000000000000], -1000000000000000000], _2 = _1 / 2, (number = 0, piece = int:decimal:convert[_2] ; number = 1, piece = int:decimal:convert[_1 - _2] ; number = 2, piece = int:decimal:convert[sum % c] / int:decimal:convert[c]).
            mean[s] = m, n[s] = c <- mean$groups(s; c, sum), mean$decimal[s] = m.
            only$groups(s; least, greatest) <- agg<<least = min(v), greatest = max(v)>> sale[s, _1] = v.
            only[s] = x <- only$groups(s; least, greatest), x = least, x = greatest.
        "#]],
    );
}

#[test]
fn several_accumulating_rules_combine() {
    check_clauses(
        &format!("{SALE} low[s] min= sale[s, _]. low[\"a\"] min= 5."),
        expect![[r#"
        low$parts["a", 1] = 5.
        low$parts[s, 0] = least <- agg<<least = min(_1)>> sale[s, _2] = _1.
        low[key] = least <- agg<<least = min(part)>> low$parts[key, rule] = part.
    "#]],
    );
    check_clauses(
        &format!("{SALE} n[s] += 1 <- sale[s, _] = _. n[\"a\"] += 0."),
        expect![[r#"
        n$parts["a", 1] = 0.
        n$parts[s, 0] = sum <- agg<<sum = count()>> sale[s, _1] = _2.
        n[key] = sum <- agg<<sum = total(part)>> n$parts[key, rule] = part.
    "#]],
    );
    check_clauses(
        &format!("{SALE} net[] += sale[_, 1]. net[] += -7."),
        expect![[r#"
        net$parts(1; 0, -7).
        net$parts(0; sum, sum_1) <- agg<<sum = total(_4), sum_1 = total(_3)>> sale[_2, 1] = _1, _3 = _1 % 4294967296, _4 = (_1 - _3) / 4294967296.
        net$sums(; sum, sum_1) <- agg<<sum = total(part), sum_1 = total(part_1)>> net$parts(rule; part, part_1).
        net$pieces[0] = _5, net$pieces[1] = _6, net$pieces[2] = _1 <- net$sums(; part, part_1), _1 = part_1 % 4294967296, _2 = (part_1 - _1) / 4294967296, _3 = int:max[int:min[part + _2, 3221225472], -3221225472], _4 = _3 / 2, _5 = _4 * 4294967296, _6 = (_3 - _4) * 4294967296.
        net[] = sum <- agg<<sum = total(piece)>> net$pieces[number] = piece.
    "#]],
    );
}

#[test]
fn each_accumulating_head_has_only_its_own_applications() {
    check_clauses(
        "k(1). f[1] = 1. g[1] = 1. a[x] += f[_], b[] += g[x], seen(x) <- k(x).",
        expect![[r#"
        k(1).
        f[1] = 1.
        g[1] = 1.
        a[x] = sum <- agg<<sum = total(_1)>> k(x), f[_2] = _1.
        b[] = sum <- agg<<sum = total(_1)>> k(x), g[x] = _1.
        seen(x) <- k(x).
    "#]],
    );
}

#[test]
fn a_name_in_every_branch_is_counted() {
    let program = accept("a(1, 2). n[] += 1 <- a(x, y) ; a(_, x).");
    let rule = &program.rules[0];
    let [or @ Literal::Or(_)] = &rule.body[..] else { panic!("one disjunction") };
    assert_eq!(Vec::from_iter(or.variables().iter().map(|id| &rule.variables[id.0].name)), ["x"]);
}

#[test]
fn sequences_and_lists() {
    check_clauses(
        &format!(
            "{SALE}
             nth(s, i; v, d) <- seq<<i = (v, d)>> sale[s, d] = v.
             first(s, d), next(s, d, e) <- list<<group-by(s)>> sale[s, d] = _."
        ),
        expect![[r#"
            nth(s, i; v, d) <- seq<<i = (v, d)>> sale[s, d] = v.
            first$order[s, position] = d <- seq<<position = (d)>> sale[s, d] = _1.
            first(s, d) <- first$order[s, 0] = d.
            next(s, d, e) <- first$order[s, position] = d, _1 = position + 1, first$order[s, _1] = e.
        "#]],
    );
}

#[test]
fn a_running_total_merges_spans() {
    check_clauses(
        "f[d] = v -> int(d), float(v). stop(d) -> int(d).
         cum[d] = s <- series<<s = runtotal[d](v) resets at stop(d)>> f[d] = v.",
        expect![[r#"
            cum$rows[d] = sum <- agg<<sum = total(v)>> f[d] = v.
            cum$order[position] = d <- seq<<position = (d)>> f[d] = v.
            cum$resets(d) <- f[d] = v, stop(d).
            cum$spans(start, end; right, false) <- cum$rows[d] = right, cum$order[start] = d, end = start + 1, !cum$resets(d).
            cum$spans(start, end; _1, reset) <- cum$spans(start, middle; left, reset), cum$spans(middle, end; right, false), _1 = left + right, middle - start = end - middle, start % (end - start) = 0.
            cum$spans(start, end; right, true) <- cum$rows[d] = right, cum$order[start] = d, end = start + 1, cum$resets(d).
            cum$spans(start, end; right, true) <- cum$spans(start, middle; left, reset), cum$spans(middle, end; right, true), middle - start = end - middle, start % (end - start) = 0.
            cum$prefixes[end] = right <- cum$spans(0, end; right, reset).
            cum$prefixes[end] = _1 <- cum$prefixes[middle] = left, cum$spans(middle, end; right, false), _1 = left + right, middle % ((end - middle) * 2) = 0.
            cum$prefixes[end] = right <- cum$prefixes[middle] = left, cum$spans(middle, end; right, true), middle % ((end - middle) * 2) = 0.
            cum$totals[d] = right <- cum$prefixes[end] = right, cum$order[start] = d, end = start + 1.
            cum[d] = s <- cum$totals[d] = s.
        "#]],
    );
}

#[test]
fn mistakes() {
    check_errors(
        &[
            "p(1). a[] = n <- agg<<n = sum(x)>> p(x). b[] = n <- agg<<n = count(x)>> p(x).",
            "p(1). a[] = n <- agg<<n = count()>> p(n). b[] = n <- agg<<n = count()>> .",
            "p(1). a[] = n <- agg<<n count()>> p(_). b[] = n <- agg<<n = count() p(_).",
            "p(1). a[k] = n <- agg<<n = total(v)>> p(_).",
            r#"p("a"). a[] += x <- p(x). b[] = n <- agg<<n = or(x)>> p(x)."#,
            "p(1). q(x) += 1 <- p(x). r(x) <- p(x), f[x] += 1.",
            "p(1). a[i, j] = x <- seq<<>> p(x). b(x) <- list<<>> p(x).",
            "p(1). a[x] = s <- series<<s = runtotal(x)>> p(x).",
            "p(1). p(n) <- c[] = n. c[] += 1 <- p(_). r[i] = x <- seq<<>> r[_] = x.",
        ],
        expect![[r#"
            p(1). a[] = n <- agg<<n = sum(x)>> p(x). b[] = n <- agg<<n = count(x)>> p(x).
              1:27: there is no aggregate called `sum`
                use `count`, `total`, `min`, `max`, `average`, `and`, `or` or `ambig`
              1:62: `count` takes 0 arguments
                write it like `count()`
            p(1). a[] = n <- agg<<n = count()>> p(n). b[] = n <- agg<<n = count()>> .
              1:39: `n` is the result of an aggregate, so only a head can use it, and not inside an application
                rename one of the two, or use the result in a second rule
              1:54: no formula follows `>>`
                add the formula whose bindings are to be taken together
            p(1). a[] = n <- agg<<n count()>> p(_). b[] = n <- agg<<n = count() p(_).
              1:25: expected `variable = aggregate(...)` or `>>`, found `count`
                write it like `agg<<n = count(), s = total(v)>>`
              1:70: expected `variable = aggregate(...)` or `>>`, found `(`
                write it like `agg<<n = count(), s = total(v)>>`
            p(1). a[k] = n <- agg<<n = total(v)>> p(_).
              1:9: `k` is not bound
                use `k` in a positive atom of the body, or set it with `k = ...`
              1:34: `v` is not bound
                use `v` in a positive atom of the body, or set it with `v = ...`
            p("a"). a[] += x <- p(x). b[] = n <- agg<<n = or(x)>> p(x).
              1:16: this aggregate takes numbers, but this is a string
                convert or replace it; it is a string because of a.logic:1:3
              1:50: this aggregate takes booleans, but this is a string
                convert or replace it; it is a string because of a.logic:1:3
            p(1). q(x) += 1 <- p(x). r(x) <- p(x), f[x] += 1.
              1:7: expected a value, found a formula
                put the formula in the body, and use one of its variables here
              1:45: `+=`, `min=`, `max=`, `&=` and `|=` can only follow a function in the head of a plain rule
                write it like `due[a] += toll[a, _].`
            p(1). a[i, j] = x <- seq<<>> p(x). b(x) <- list<<>> p(x).
              1:22: `seq` needs one head, with one int variable for the position, which the body does not mention
                write it like `rank[i] = t <- seq<<>> price(t).`
              1:44: `list` needs one head for the first element, and one for each element and its successor
                write it like `first(a, t), next(a, t, u) <- list<<group-by(a)>> price(a, t).`
            p(1). a[x] = s <- series<<s = runtotal(x)>> p(x).
              1:31: a series is `runtotal`, with variables for its index and then a value
                write it like `series<<s = runtotal[day](v)>>`
            p(1). p(n) <- c[] = n. c[] += 1 <- p(_). r[i] = x <- seq<<>> r[_] = x.
              1:36: recursion through an aggregate: `c` aggregates `p`, which reads `c`
                a predicate must be complete before it is aggregated; remove one step of this cycle
              1:62: recursion through sorting: `r` sorts `r`
                a predicate must be complete before it is sorted; remove one step of this cycle
        "#]],
    );
}
