//! Whether a light engine is still worth trying first for some jobs, by how its latest tries went.

const FIRST_CREDIT: u32 = 4;
const MOST_CREDIT: u32 = 40;
/// A result saves much more than a miss costs.
const CREDIT_OF_A_RESULT: u32 = 3;
const FIRST_REST: u32 = 32;
const LONGEST_REST: u32 = 8192;

pub struct Standing {
    credit: u32,
    /// How many more jobs pass it by.
    rest: u32,
    next_rest: u32,
}

impl Default for Standing {
    fn default() -> Self {
        Self { credit: FIRST_CREDIT, rest: 0, next_rest: FIRST_REST }
    }
}

impl Standing {
    pub fn takes_next_job(&mut self) -> bool {
        let is_rested = self.rest == 0;
        self.rest = self.rest.saturating_sub(1);
        is_rested
    }

    pub fn gave_result(&mut self) {
        self.credit = MOST_CREDIT.min(self.credit + CREDIT_OF_A_RESULT);
        if self.credit == MOST_CREDIT {
            self.next_rest = FIRST_REST;
        }
    }

    /// Says whether that begins a rest.
    pub fn missed(&mut self, cost: u32) -> bool {
        if self.rest > 0 {
            return false;
        }
        self.credit = self.credit.saturating_sub(cost);
        if self.credit == 0 {
            *self = Self { credit: 1, rest: self.next_rest, next_rest: LONGEST_REST.min(self.next_rest * 4) };
        }
        self.rest > 0
    }
}
