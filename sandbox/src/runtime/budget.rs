//! One execution's memory and time. Running out of either is final, whatever the script catches.

use std::{cell::Cell, ptr, rc::Rc, time::Instant};

use rquickjs::{
    Ctx, Exception,
    allocator::{Allocator, RustAllocator},
    qjs,
};

/// Granted once memory has run out, so that QuickJS can still unwind and say where it was.
const UNWINDING_BYTES: usize = 512 * 1024;

/// The least growth of native memory between two collections.
const COLLECTION_STEP_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spent {
    Memory,
    Time,
}

pub struct Budget {
    used: Cell<usize>,
    limit: Cell<usize>,
    deadline: Cell<Option<Instant>>,
    spent: Cell<Option<Spent>>,
    collect_at: Cell<usize>,
}

impl Budget {
    pub fn unlimited() -> Self {
        Self {
            used: Cell::new(0),
            limit: Cell::new(usize::MAX),
            deadline: Cell::new(None),
            spent: Cell::new(None),
            collect_at: Cell::new(COLLECTION_STEP_BYTES),
        }
    }

    pub fn used(&self) -> usize {
        self.used.get()
    }

    pub fn set(&self, bytes: usize, deadline: Option<Instant>) {
        self.limit.set(bytes);
        self.deadline.set(deadline);
        self.spent.set(None);
    }

    /// A little more of both, for the report of why they ran out.
    pub fn extend_until(&self, deadline: Instant) {
        self.set(self.used.get() + UNWINDING_BYTES, Some(deadline));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.get()
    }

    pub fn spent(&self) -> Option<Spent> {
        if self.spent.get().is_none() && self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline) {
            self.spent.set(Some(Spent::Time));
        }
        self.spent.get()
    }

    /// For native loops, which QuickJS cannot interrupt. No `catch` sees the error.
    pub fn ensure_left(&self, ctx: &Ctx) -> rquickjs::Result<()> {
        if self.spent().is_none() {
            return Ok(());
        }
        let error = Exception::from_message(ctx.clone(), "interrupted")?.into_value();
        // SAFETY: the context and the value are alive, and the call only sets a flag on the value.
        unsafe { qjs::JS_SetUncatchableError(ctx.as_raw().as_ptr(), error.as_raw()) };
        Err(ctx.throw(error))
    }

    /// Runs `work` with `extra` bytes beyond the limit. `None` if even those were too few, which is then forgiven.
    pub fn with_headroom<T>(&self, extra: usize, work: impl FnOnce() -> T) -> Option<T> {
        let (limit, before) = (self.limit.get(), self.spent.get());
        self.limit.set(limit.saturating_add(extra));
        let value = work();
        self.limit.set(limit);
        if before.is_none() && self.spent.get() == Some(Spent::Memory) {
            self.spent.set(None);
            return None;
        }
        Some(value)
    }

    /// Half way to the limit. Left alone, QuickJS would put off collecting cycles until after it.
    pub fn latest_collection(&self) -> usize {
        let used = self.used.get();
        used + self.limit.get().saturating_sub(used) / 2
    }

    fn admits(&self, bytes: usize) -> bool {
        let fits = self.used.get().saturating_add(bytes) <= self.limit.get();
        if !fits && self.spent.get().is_none() {
            self.spent.set(Some(Spent::Memory));
            self.limit.update(|limit| limit.saturating_add(UNWINDING_BYTES));
        }
        fits
    }
}

/// Native memory that a JavaScript object keeps alive. It counts against the heap until it is dropped.
pub struct Charge {
    budget: Rc<Budget>,
    bytes: usize,
}

impl Charge {
    pub fn new(budget: Rc<Budget>) -> Self {
        Self { budget, bytes: 0 }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Fails if the memory, or the time, is spent.
    pub fn add(&mut self, ctx: &Ctx, bytes: usize) -> rquickjs::Result<()> {
        let budget = &self.budget;
        // QuickJS does not see this memory, so it would not collect for its sake.
        if budget.used.get() + bytes > budget.collect_at.get().min(budget.limit.get()) {
            ctx.run_gc();
            let used = budget.used.get();
            budget.collect_at.set((used + COLLECTION_STEP_BYTES.max(used / 2)).min(budget.latest_collection()));
        }
        if budget.admits(bytes) {
            budget.used.update(|used| used + bytes);
            self.bytes += bytes;
        }
        budget.ensure_left(ctx)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.used.update(|used| used - self.bytes);
    }
}

/// QuickJS's allocator. Its own limit would do, but nothing tells afterwards that it was reached.
pub struct Metered(pub Rc<Budget>);

impl Metered {
    /// Accounts for a block that `allocate` makes, in place of one of `old` bytes.
    fn meter(&self, old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        if new > old && !self.0.admits(new - old) {
            return ptr::null_mut();
        }
        let block = allocate();
        if block.is_null() {
            self.0.spent.set(Some(Spent::Memory));
        } else {
            // SAFETY: `RustAllocator` has just made the block.
            self.0.used.update(|used| used - old + unsafe { RustAllocator::usable_size(block) });
        }
        block
    }
}

// SAFETY: every block is made, measured and freed by `RustAllocator`, and a refusal is a null pointer.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.meter(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.meter(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.0.used.update(|used| used - RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { self.meter(RustAllocator::usable_size(block), size, || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
