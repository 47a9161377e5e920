//! Literals, widening, functions and built-ins.

use expect_test::expect;

use crate::{accept, check_clauses, check_core, check_errors};

#[test]
fn a_literal_takes_the_type_of_its_context() {
    check_core(
        r#"p(d, f, t) -> decimal(d), float[64](f), datetime(t).
           p(1, 2.5, "1998-12-01"). p(1 / 2, 1 / 4, #12/01/1998 08:30:00#).
           p(-0.1234567890123456785, 0.00000000000000000001, #1998-12-01#).
           alone(1, 2.5, 2.0 / 3, 8f, 1e3, 7d, true, "1998-12-01")."#,
        expect![[r#"
            p(d, f, t) -> decimal(d), float(f), datetime(t).
            p(1d, 2.5f, #1998-12-01#).
            p(-0.123456789012345679d, 1e-20f, #1998-12-01#).
            p(0.5d, 0.25f, #1998-12-01T08:30:00#).
            alone(_1, _2, _3, _4, _5, _6, _7, _8) -> int(_1), decimal(_2), decimal(_3), float(_4), float(_5), decimal(_6), boolean(_7), string(_8). // inferred
            alone(1, 2.5d, 0.666666666666666667d, 8.0f, 1000.0f, 7d, true, "1998-12-01").
        "#]],
    );
}

#[test]
fn an_undeclared_column_takes_the_widest_type() {
    check_core(
        "i(1). n(x) <- i(x). n(0.5). m(y) <- n(x), y = x * 1f ; i(y).",
        expect![[r#"
        i(_1) -> int(_1). // inferred
        i(1).
        n(_1) -> decimal(_1). // inferred
        n(0.5d).
        m(_1) -> float(_1). // inferred

        // stratum 0: n
        n(_1) <- i(x), _1 = int:decimal:convert[x].

        // stratum 1: m
        m(y) <- (n(x), y = decimal:float:convert[x] * 1.0f ; i(_1), int:float:convert[_1] = y).
    "#]],
    );
}

#[test]
fn a_date_can_pass_through_an_undeclared_predicate() {
    check_core(
        r#"start[] = "1994-01-01". stop[] = datetime:add[start[], 1, "years"]."#,
        expect![[r#"
        start[] = _1 -> datetime(_1). // inferred
        start[] = #1994-01-01#.
        stop[] = _1 -> datetime(_1). // inferred

        // stratum 0: stop
        stop[] = _2 <- start[] = _1, _2 = datetime:add[_1, 1, "years"].
    "#]],
    );
}

#[test]
fn the_narrower_side_widens() {
    check_clauses(
        "i(x) -> int(x). d(x) -> decimal(x). f(x) -> float(x).
         a(x) <- i(x), d(y), x = y.
         b(x) <- i(x), d(y), y > x.
         c(x) <- i(x), !d(x), f(y), x < y.
         e(x) <- d(x), !i(x).
         d(x / 2) <- i(x).",
        expect![[r#"
            d(_1) <- i(x), _1 = int:decimal:convert[x / 2].
            a(x) <- i(x), d(y), int:decimal:convert[x] = y.
            b(x) <- i(x), d(y), (int:decimal:convert[x] < y ; x <= -1000000000000000000).
            c(x) <- i(x), !(d(_1), _1 = int:decimal:convert[x]), f(y), int:float:convert[x] < y.
            e(x) <- d(x), !(i(_1), int:decimal:convert[_1] = x).
        "#]],
    );
}

#[test]
fn applications_become_atoms() {
    check_clauses(
        "f[0] = 1. g[x, y] = z -> int(x), int(y), int(z).
         f[n] = f[n - 1] * 2 <- 0 < n <= 30.
         h[x] = g[x, f[x]].
         p(x) <- 0 < f[x] < 9, !g[x, x] = _, (3 = f[x] ; g(x, _; 1)).",
        expect![[r#"
            f[0] = 1.
            f[n] = _3 <- 0 < n, n <= 30, f[_2] = _1, _2 = n - 1, _3 = _1 * 2.
            h[x] = _1 <- f[x] = _2, g[x, _2] = _1.
            p(x) <- 0 < _1, _1 < 9, !g[x, x] = _2, (f[x] = 3 ; g[x, _3] = 1), f[x] = _1.
        "#]],
    );
}

#[test]
fn built_ins() {
    check_clauses(
        r#"s(x) -> string(x). t(x) -> datetime(x).
           a(string:upper[x] + "!", string:at[x, 0]) <- s(x), string:like(x, "a%"), string:notlike(x, "%z").
           b(i, w) <- s(x), string:split[x, " ", i] = w, int32:range(0, 9, 2, i), int:lt_2(i, 5).
           c(i) <- s(x), string:substring[x, i, _] = "ab".
           d(datetime:part[y, "year"], datetime:format[y, "%d"]) <- t(x), datetime:subtract(x, 3, "days", y).
           e(string:int32:convert["41"] + 1, float:sqrt[16], decimal:int:multiply[0.5, 3], boolean:not[int:ne_3[1, 2]]).
           z(datetime:createTZ[2020, 7, 1, 12, 0, 0, "+02:00"])."#,
        expect![[r#"
            e(42, 4.0f, 1.5d, false).
            z(#2020-07-01T10:00:00#).
            a(_3, _1) <- s(x), string:like[x, "a%"] = true, boolean:not[string:like[x, "%z"]] = true, _1 = string:substring[x, 0, 1], _1 != "", string:upper(x, _2), _3 = _2 + "!".
            b(i, w) <- s(x), string:split(x, " ", i, w), int:range(0, 9, 2, i), i < 5.
            c(i) <- s(x), string:search(x, "ab", i), _1 = 2.
            d(_1, _2) <- t(x), datetime:add[x, -3, "days"] = y, _1 = datetime:year[y], datetime:formatTZ(y, "%d", "UTC", _2).
        "#]],
    );
}

#[test]
fn now_is_one_moment() {
    let program = accept("t(datetime:now[]). t(datetime:now[]).");
    let [first, second] = &program.predicates[0].facts[..] else { panic!("two facts") };
    assert_eq!(first, second);
    assert!(first[0].to_string().as_str() > "2020");
}

#[test]
fn constraints() {
    check_core(
        "toll[a, b] = t -> string(a), string(b), int(t), t >= 0.
         town(a) -> string(a).
         lane(a, b) -> town(a), town(b).
         toll[_, _] = t -> t < 100.
         !lane(a, a).
         -> town(_).",
        expect![[r#"
            toll[a, b] = t -> string(a), string(b), int(t).
            town(a) -> string(a).
            lane(a, b) -> string(a), string(b).
            $violations(a, b, t) -> string(a), string(b), int(t).
            $violations2(a, b) -> string(a), string(b).
            $violations3(a, b, t) -> string(a), string(b), int(t).
            $violations4(a) -> string(a).
            $violations5() -> .

            // stratum 0: $violations
            $violations(a, b, t) <- toll[a, b] = t, !(t >= 0).

            // stratum 1: $violations2
            $violations2(a, b) <- lane(a, b), !(town(a), town(b)).

            // stratum 2: $violations3
            $violations3(_1, _2, t) <- toll[_1, _2] = t, !(t < 100).

            // stratum 3: $violations4
            $violations4(a) <- lane(a, a).

            // stratum 4: $violations5
            $violations5() <- !town(_1).

            // $violations must be empty

            // $violations2 must be empty

            // $violations3 must be empty

            // $violations4 must be empty

            // $violations5 must be empty
        "#]],
    );
}

#[test]
fn mistakes() {
    check_errors(
        &[
            "p(x) -> int(x). p(2.5). p(x * 1f) <- p(x).",
            "p(x) -> decimal(x). p(1000000000000000000). p(1e999). p(1000000000000000000d).",
            r#"p(x) -> datetime(x). p("soon"). p(#13/01/1998#)."#,
            r#"p("a" + 1). q(true * 2). r(string:length[3])."#,
            r#"p(datetime:add[#01/01/2000#, 1, "fortnights"]). q(datetime:part[#01/01/2000#, x])."#,
            "q(2). p(n) <- q(n * 2). r(x) <- x + 0.5f = 1f.",
            "p(x) <- f[x](1). q(a:b, 1). r(`p). s(x) <- int:add(1, x).",
        ],
        expect![[r#"
            p(x) -> int(x). p(2.5). p(x * 1f) <- p(x).
              1:19: argument 1 of `p` is an int, but this is a decimal
                no number narrows by itself; write `decimal:int:convert[...]`
              1:27: argument 1 of `p` is an int, but this is a float
                no number narrows by itself; write `float:int:convert[...]`
            p(x) -> decimal(x). p(1000000000000000000). p(1e999). p(1000000000000000000d).
              1:23: this number does not fit in a decimal
                use at most 18 digits before the point, or a float
              1:47: this number does not fit in a float
                use a magnitude of at most 1.7976931348623157e308
              1:57: this number does not fit in a decimal
                use at most 18 digits before the point, or a float
            p(x) -> datetime(x). p("soon"). p(#13/01/1998#).
              1:24: argument 1 of `p` is a datetime, but this is a string
                write a literal like "1998-12-31", or use `datetime:parse`
              1:35: this is not a datetime
                write it like `#12/31/1998#` or `#1998-12-31 08:30:00#`
            p("a" + 1). q(true * 2). r(string:length[3]).
              1:9: `+` takes two numbers or two strings, but this is an int
                convert or replace it; it is an int because of a.logic:1:9
              1:15: `*` takes numbers, but this is a boolean
                convert or replace it; it is a boolean because of a.logic:1:15
              1:42: argument 1 of `string:length` is a string, but this is an int
                use a string here
            p(datetime:add[#01/01/2000#, 1, "fortnights"]). q(datetime:part[#01/01/2000#, x]).
              1:33: this is not a unit of time
                write one of the literals "years", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds" and "microseconds"
              1:79: this is not a field of a datetime
                write one of the literals "year", "month", "day", "hour", "minute", "second" and "microsecond"
            q(2). p(n) <- q(n * 2). r(x) <- x + 0.5f = 1f.
              1:9: `n` is not bound, and this equation cannot be solved for it
                only `+` and `-` of ints and decimals are undone; put it alone on one side, or bind it with an atom
              1:27: `x` is not bound, and this equation cannot be solved for it
                only `+` and `-` of ints and decimals are undone; put it alone on one side, or bind it with an atom
            p(x) <- f[x](1). q(a:b, 1). r(`p). s(x) <- int:add(1, x).
              1:9: a predicate has square brackets or round ones, not both
                write `f[x] = y`, or `f(x, y)`
              1:20: a variable has no `:` in its name
                rename it; a reference mode has just two arguments, as in `code(p:c)`
              1:31: only a pragma or a block can take the name of a predicate
                write strings in double quotes
              1:44: `int:add` takes 3 arguments
                write it like `int:add(a, b, result)`
        "#]],
    );
}
