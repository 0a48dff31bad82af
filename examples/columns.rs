//! A small column-expression engine. It compiles `sum(price * (1 - discount)) where day >= 700` at run time, from a
//! tree whose types it learns only from the table.

mod support;

use vplan::{Argument, Builder, Error, Function, Permission, Scalar, Slice, Type, Value};

enum Column {
    Integers(Vec<i32>),
    Floats(Vec<f64>),
}

enum Expression {
    Column(usize),
    Number(Scalar),
    Apply(Operator, Box<[Expression; 2]>),
}

enum Operator {
    Minus,
    Times,
    AtLeast,
}

struct Query {
    summed: Expression,
    filter: Expression,
}

type Table = [(&'static str, Column)];

fn compile(query: &Query, table: &Table) -> Result<Function, Error> {
    Function::build("query", |b| {
        let rows = b.parameter("rows", Type::U64);
        let declare = |(name, column): &(&str, Column)| match column {
            Column::Integers(_) => b.slice(name, Type::I32).take(rows),
            Column::Floats(_) => b.slice(name, Type::F64).take(rows),
        };
        let columns: Vec<Slice> = table.iter().map(declare).collect();
        let total = b.variable("total", 0.0);
        b.for_range(0, rows, |row| {
            b.if_then(evaluate(b, &query.filter, &columns, row), || {
                let term = evaluate(b, &query.summed, &columns, row);
                // SQL leaves the order of a sum open, which lets each lane keep a total of its own.
                b.allow(Permission::Reassociate, || total.set(total.get() + term));
            });
        });
        b.return_value(total.get());
    })
}

fn evaluate<'b>(b: &'b Builder, expression: &Expression, columns: &[Slice<'b>], row: Value<'b>) -> Value<'b> {
    match expression {
        Expression::Column(place) => columns[*place].get(row),
        Expression::Number(number) => b.constant(*number),
        Expression::Apply(operator, operands) => {
            let [left, right] = operands.each_ref().map(|operand| evaluate(b, operand, columns, row));
            match operator {
                Operator::Minus => left - right,
                Operator::Times => left * right,
                Operator::AtLeast => left.ge(right),
            }
        }
    }
}

fn arguments(rows: usize, table: &Table) -> Vec<Argument<'_>> {
    let columns = table.iter().map(|(_, column)| match column {
        Column::Integers(values) => values.into(),
        Column::Floats(values) => values.into(),
    });
    [rows.into()].into_iter().chain(columns).collect()
}

fn main() -> Result<(), Error> {
    const ROWS: usize = 4096;
    let scrambled = |range: usize| (0..ROWS).map(move |row| (row.wrapping_mul(2_654_435_761) >> 7) % range);
    let table = [
        ("price", Column::Floats(scrambled(9000).map(|cents| cents as f64 / 100.0).collect())),
        ("discount", Column::Floats(scrambled(11).map(|percent| percent as f64 / 100.0).collect())),
        ("day", Column::Integers(scrambled(1400).map(|day| day as i32).collect())),
    ];
    let [price, discount, day] = [0, 1, 2].map(Expression::Column);
    let apply = |operator, left, right| Expression::Apply(operator, Box::new([left, right]));
    let query = Query {
        summed: apply(Operator::Times, price, apply(Operator::Minus, Expression::Number(1.0.into()), discount)),
        filter: apply(Operator::AtLeast, day, Expression::Number(700.into())),
    };

    let function = compile(&query, &table)?;
    let expected: f64 = function.interpret(arguments(ROWS, &table))?;
    println!("sum(price * (1 - discount)) where day >= 700 is {expected:.2}");
    support::report(&function, ROWS, |kernel| {
        let total: f64 = kernel.call(arguments(ROWS, &table))?;
        assert!((total - expected).abs() < 1e-9 * expected, "{total} is not {expected}");
        Ok(())
    })
}
