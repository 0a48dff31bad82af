//! Instruction classes, targets and pipeline models of vplan.
