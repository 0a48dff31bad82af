//! Products of vectors and of matrices, whose leaves go column by column.

use vplan_core::ir::BinaryOp::{self, FDiv, FMul, FSub};
use vplan_core::ir::{Emit, Predicate, UnaryOp};
use vplan_core::plan::RecipeId;

use super::{Leaves, Scalars};

impl Scalars<'_> {
    pub fn dot(&mut self, x: &[RecipeId], y: &[RecipeId]) -> RecipeId {
        let is_float = self.editor.type_of(x[0]).is_float();
        let (multiply, add) = if is_float { (FMul, BinaryOp::FAdd) } else { (BinaryOp::Mul, BinaryOp::Add) };
        let first = self.binary(multiply, x[0], y[0]);
        x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| {
            let product = self.binary(multiply, x, y);
            self.binary(add, sum, product)
        })
    }

    /// `x op y` by component.
    pub fn combined(&mut self, op: BinaryOp, x: &[RecipeId], y: &[RecipeId]) -> Leaves {
        self.by_component(&[x.into(), y.into()], |scalars, pair| scalars.binary(op, pair[0], pair[1]))
    }

    pub fn length(&mut self, x: &[RecipeId]) -> RecipeId {
        if let [only] = *x {
            return self.unary(UnaryOp::FAbs, only);
        }
        let square = self.dot(x, x);
        self.unary(UnaryOp::Sqrt, square)
    }

    pub fn cross(&mut self, x: &[RecipeId], y: &[RecipeId]) -> Leaves {
        [(1, 2), (2, 0), (0, 1)].into_iter().map(|(a, b)| self.determinant(&[x[a], x[b], y[a], y[b]])).collect()
    }

    pub fn face_forward(&mut self, normal: &[RecipeId], incident: &[RecipeId], reference: &[RecipeId]) -> Leaves {
        let (cosine, zero) = (self.dot(reference, incident), self.number(0.0));
        let faces = self.editor.compare(Predicate::OLT, cosine, zero);
        let sign = self.pick(faces, 1.0, -1.0);
        self.combined(FMul, normal, &[sign])
    }

    pub fn reflect(&mut self, incident: &[RecipeId], normal: &[RecipeId]) -> Leaves {
        let cosine = self.dot(normal, incident);
        let twice = self.scaled(cosine, 2.0);
        let along = self.combined(FMul, normal, &[twice]);
        self.combined(FSub, incident, &along)
    }

    pub fn refract(&mut self, incident: &[RecipeId], normal: &[RecipeId], ratio: RecipeId) -> Leaves {
        let (cosine, zero, one) = (self.dot(normal, incident), self.number(0.0), self.number(1.0));
        let squares = self.combined(FMul, &[cosine, ratio], &[cosine, ratio]);
        let sine_squared = self.binary(FSub, one, squares[0]);
        let bent_sine_squared = self.binary(FMul, squares[1], sine_squared);
        let bent_cosine_squared = self.binary(FSub, one, bent_sine_squared);
        let (scaled, root) = (self.binary(FMul, ratio, cosine), self.unary(UnaryOp::Sqrt, bent_cosine_squared));
        let depth = self.binary(BinaryOp::FAdd, scaled, root);
        let (across, along) = (self.combined(FMul, incident, &[ratio]), self.combined(FMul, normal, &[depth]));
        let is_reflected = self.editor.compare(Predicate::OLT, bent_cosine_squared, zero);
        self.combined(FSub, &across, &along)
            .into_iter()
            .map(|bent| self.editor.select(is_reflected, zero, bent))
            .collect()
    }

    /// The product of `x`, which has this many `rows`, and `y`.
    pub fn matrix_product(&mut self, x: &[RecipeId], rows: usize, y: &[RecipeId]) -> Leaves {
        let (by_row, inner) = (transpose(x, rows), x.len() / rows);
        itertools::iproduct!(y.chunks(inner), by_row.chunks(inner)).map(|(column, row)| self.dot(row, column)).collect()
    }

    pub fn determinant(&mut self, matrix: &[RecipeId]) -> RecipeId {
        if let [only] = *matrix {
            return only;
        }
        let size = matrix.len().isqrt();
        let cofactors: Leaves = (0..size).map(|row| self.cofactor(matrix, 0, row)).collect();
        self.dot(&matrix[..size], &cofactors)
    }

    pub fn inverse(&mut self, matrix: &[RecipeId]) -> Leaves {
        let (size, determinant) = (matrix.len().isqrt(), self.determinant(matrix));
        let adjugate: Leaves =
            (0..matrix.len()).map(|place| self.cofactor(matrix, place % size, place / size)).collect();
        self.combined(FDiv, &adjugate, &[determinant])
    }

    fn cofactor(&mut self, matrix: &[RecipeId], column: usize, row: usize) -> RecipeId {
        let size = matrix.len().isqrt();
        let kept = (0..matrix.len()).filter(|place| place / size != column && place % size != row);
        let minor = self.determinant(&kept.map(|place| matrix[place]).collect::<Leaves>());
        if (column + row).is_multiple_of(2) { minor } else { self.unary(UnaryOp::FNeg, minor) }
    }
}

/// The leaves of a matrix with this many `rows`, row by row.
pub fn transpose(matrix: &[RecipeId], rows: usize) -> Leaves {
    (0..rows).flat_map(|row| matrix[row..].iter().copied().step_by(rows)).collect()
}
