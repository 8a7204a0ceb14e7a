mod geometry {
    #[inline(never)]
    pub fn churn(steps: u64) -> u64 {
        (0..steps).fold(1, |sum: u64, step| sum.wrapping_mul(0x5851f42d4c957f2d) ^ step)
    }
}

fn main() {
    println!("{}", geometry::churn(100_000_000 * std::env::args().count() as u64));
}
