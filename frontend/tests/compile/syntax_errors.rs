//! Text that is not LogiQL.

use expect_test::expect;

use crate::{check_errors, refuse};

#[test]
fn each_clause_is_parsed_alone() {
    check_errors(
        &["p(1. q(x) <- p(x),. r(x) <- q(x), s(x).", "p(1)\nq(2) // two\nr(x) <- p(x), q(x)"],
        expect![[r#"
            p(1. q(x) <- p(x),. r(x) <- q(x), s(x).
              1:4: expected `,` or `)`, found `.`
                close the open bracket, or add the missing `,`
              1:19: expected an atom or a comparison, found `.`
                add one, or remove the symbol before this
              1:35: `s` has no declaration, fact or rule
                give it a fact or a rule, or declare it as an input: `s(x) -> int(x).`
            p(1) ⏎ q(2) // two ⏎ r(x) <- p(x), q(x)
              1:5: this clause does not end with `.`
                add `.` here, or `,` if the clause goes on
              2:5: this clause does not end with `.`
                add `.` here, or `,` if the clause goes on
              3:19: this clause does not end with `.`
                add `.` here, or `,` if the clause goes on
        "#]],
    );
}

#[test]
fn missing_and_stray_tokens() {
    check_errors(
        &[
            "p(x) <- q(x) r(x).",
            "p(1) q(2).",
            "p(1, ).",
            "p(x y).",
            "p(x) <- (q(x) ; r(x).",
            "p(x) <- q(x)).",
            "p(x) <- x = int:mod[1, 2.",
            "p(x) <- x = 1 + .",
            "p(x) <- x < .",
            "p(x) <- !.",
            "p(x) <- ; q(x).",
            "p(",
            "<- p(x).",
            "p(1)..",
            "p(\u{A0}1).",
        ],
        expect![[r#"
            p(x) <- q(x) r(x).
              1:14: expected `,`, `;` or `.`, found `r`
                join conditions with `,`, and end the clause with `.`
            p(1) q(2).
              1:6: expected `.`, `,`, `<-` or `->`, found `q`
                end the clause with `.`, or start its body with `<-`
            p(1, ).
              1:6: expected a value, found `)`
                add a variable, a number or a string, or remove the symbol before this
            p(x y).
              1:5: expected `,` or `)`, found `y`
                close the open bracket, or add the missing `,`
            p(x) <- (q(x) ; r(x).
              1:21: expected `,` or `)`, found `.`
                close the open bracket, or add the missing `,`
            p(x) <- q(x)).
              1:13: expected `,`, `;` or `.`, found `)`
                remove it: no bracket is open here
            p(x) <- x = int:mod[1, 2.
              1:25: expected `,` or `]`, found `.`
                close the open bracket, or add the missing `,`
            p(x) <- x = 1 + .
              1:17: expected a value, found `.`
                add a variable, a number or a string, or remove the symbol before this
            p(x) <- x < .
              1:13: expected a value, found `.`
                add a variable, a number or a string, or remove the symbol before this
            p(x) <- !.
              1:10: expected an atom or a comparison, found `.`
                add one, or remove the symbol before this
            p(x) <- ; q(x).
              1:9: expected an atom or a comparison, found `;`
                add one, or remove the symbol before this
            p(
              1:3: expected a value, found the end of the clause
                add a variable, a number or a string, or remove the symbol before this
            <- p(x).
              1:1: expected a fact, a rule or a declaration, found `<-`
                remove this; a clause starts with an atom
            p(1)..
              1:6: expected a fact, a rule or a declaration, found `.`
                remove this; a clause starts with an atom
            p( 1).
              1:3: expected a value, found the character U+00A0
                add a variable, a number or a string, or remove the symbol before this
        "#]],
    );
}

#[test]
fn habits_from_other_languages() {
    check_errors(
        &[
            "p(x) <- q(x), x == 1.",
            "p(x) <- q(x), x <> 1.",
            "p(x) <- q(x), x<-1.",
            "p(x) <- q(x) && r(x).",
            "p(x) <- q(x), not r(x).",
            "p(x) <- q(x), \\+ r(x).",
            "p('a').",
            "% It's a comment.\np(1).",
            "p <- q().",
        ],
        expect![[r#"
            p(x) <- q(x), x == 1.
              1:17: expected `,`, `;` or `.`, found `==`
                write `=` for equality
            p(x) <- q(x), x <> 1.
              1:17: expected `,`, `;` or `.`, found `<>`
                write `!=` for inequality
            p(x) <- q(x), x<-1.
              1:16: expected `,`, `;` or `.`, found `<-`
                end the previous clause with `.`, or write `< -` to compare
            p(x) <- q(x) && r(x).
              1:14: expected `,`, `;` or `.`, found `&`
                write `,` for a conjunction
            p(x) <- q(x), not r(x).
              1:19: expected `,`, `;` or `.`, found `r`
                write `!` for a negation
            p(x) <- q(x), \+ r(x).
              1:15: expected an atom or a comparison, found `\+`
                write `!` for a negation
            p('a').
              1:3: expected a value, found `'`
                write strings in double quotes
            % It's a comment. ⏎ p(1).
              1:1: expected a fact, a rule or a declaration, found `%`
                start a comment with `//`
            p <- q().
              1:1: expected an atom or a comparison, found a value
                write `p()` for an atom with no arguments, or compare the value
        "#]],
    );
}

#[test]
fn bad_tokens() {
    check_errors(
        &[
            "p(\"a).\nq(x) <- p(y).",
            "p(\"\"\"a).",
            "p(1). /* q(2).",
            r#"p("a\qb"). p("\uD83E"). p("\u12")."#,
            "p(9223372036854775808). p(-9223372036854775809). p(0x10000000000000000).",
            "p(12ab).",
        ],
        expect![[r#"
            p("a). ⏎ q(x) <- p(y).
              1:3: this string is never closed
                end it with `"` on the same line
              2:3: `x` is not bound
                use `x` in a positive atom of the body, or set it with `x = ...`
            p("""a).
              1:3: this string is never closed
                end it with `"""`
            p(1). /* q(2).
              1:7: this comment is never closed
                end it with `*/`
            p("a\qb"). p("\uD83E"). p("\u12").
              1:5: this escape stands for no character
                use one of \t \n \r \b \f \" \' \\ \uXXXX
              1:15: this escape stands for no character
                use one of \t \n \r \b \f \" \' \\ \uXXXX
              1:28: this escape stands for no character
                use one of \t \n \r \b \f \" \' \\ \uXXXX
            p(9223372036854775808). p(-9223372036854775809). p(0x10000000000000000).
              1:3: this number does not fit in an int
                use a value from -9223372036854775808 to 9223372036854775807
              1:28: this number does not fit in an int
                use a value from -9223372036854775808 to 9223372036854775807
              1:52: this number does not fit in an int
                use a value from -9223372036854775808 to 9223372036854775807
            p(12ab).
              1:3: this is not a number
                write a number like `41`, `0x2F`, `8.25`, `8.25f` or `8e-3`
        "#]],
    );
}

#[test]
fn formulas_and_values_out_of_place() {
    check_errors(
        &[
            "p(q(1)).",
            "p(x) <- x = (1, 2).",
            "p(x) <- q(x), x + 1.",
            "p(x) <- 1 < x = 2.",
            "p(1) ; q(1).",
            "!p(x) <- q(x).",
            "int(1).",
            "p(int:mod[1]).",
            "p(x) <- int(x, x).",
            "d[x] = min(y) <- e(x, y).",
        ],
        expect![[r#"
            p(q(1)).
              1:3: expected a value, found a formula
                put the formula in the body, and use one of its variables here
            p(x) <- x = (1, 2).
              1:14: expected a value, found a formula
                put the formula in the body, and use one of its variables here
            p(x) <- q(x), x + 1.
              1:15: expected an atom or a comparison, found a value
                write `p()` for an atom with no arguments, or compare the value
            p(x) <- 1 < x = 2.
              1:15: `=` and `!=` can only be the first link of a chain of comparisons
                write separate comparisons, joined by `,`
            p(1) ; q(1).
              1:1: a disjunction cannot be a fact or the head of a rule
                write only atoms such as `p(x)` here, and put conditions after `<-`
            !p(x) <- q(x).
              1:1: a negation cannot be a fact or the head of a rule
                write only atoms such as `p(x)` here, and put conditions after `<-`
            int(1).
              1:1: a primitive type cannot be a fact or the head of a rule
                write only atoms such as `p(x)` here, and put conditions after `<-`
            p(int:mod[1]).
              1:3: `int:mod` takes 2 arguments
                write it like `int:mod[a, b]`
            p(x) <- int(x, x).
              1:9: `int` takes 1 argument
                write it like `int(a)`
            d[x] = min(y) <- e(x, y).
              1:8: `min(…)` and `max(…)` are not values
                write `f[x] min= y <- …` for the least `y` of each `x`, or `int:min[a, b]` for the lesser of two
        "#]],
    );
}

#[test]
fn bad_declarations() {
    check_errors(
        &[
            "p(x, y) -> int(x).",
            "p(x) -> int(x), string(x).",
            "p(x) -> int(y).",
            "p(x) -> int[7](x).",
            "p(x) -> integer(x).",
        ],
        expect![[r#"
            p(x, y) -> int(x).
              1:6: `y` has no type
                add a type such as `int(y)` or `string(y)` after `->`
            p(x) -> int(x), string(x).
              1:24: `x` already has a type
                give each argument exactly one type
            p(x) -> int(y).
              1:13: `y` is not an argument of `p`
                use a variable from the left of `->`
            p(x) -> int[7](x).
              1:9: `int` has no such width
                write 8, 16, 32 or 64, as in `int[32](x)`, or plain `int(x)`
            p(x) -> integer(x).
              1:9: `integer` has no declaration, fact or rule
                give it a fact or a rule, or declare it as an input: `integer(x) -> int(x).`
        "#]],
    );
}

#[test]
fn carets_line_up_after_tabs_and_wide_characters() {
    expect![[r#"
        a.logic:2:11: error: `oops` is a variable, and a fact has no body to bind it
         2 |  p("名前�", oops).
           |             ^^^^
           = help: write `"oops"` for a string, or add a body with `<-`"#]]
    .assert_eq(&refuse("\u{FEFF}// one\r\n\tp(\"名前\u{1B}\", oops).\r\n"));
}
