/// How many of its `units` this call does again. PLANT=even asks for a tenth in every call, and
/// PLANT=tail for all in every tenth call.
fn planted(units: usize) -> usize {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static PLANT: LazyLock<String> = LazyLock::new(|| std::env::var("PLANT").unwrap_or_default());
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    match (PLANT.as_str(), CALLS.fetch_add(1, Relaxed) % 10) {
        ("even", _) => units / 10,
        ("tail", 0) => units,
        _ => 0,
    }
}
