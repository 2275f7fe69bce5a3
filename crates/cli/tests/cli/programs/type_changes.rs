//! A `std::variant` changes the type of its storage by a store, and the last such store must win.

use super::{LEVELS, Workshop, all_pass};
use anyhow::Result;

on_every_target!(in_a_loop);

fn in_a_loop(shop: &Workshop) -> Result<()> {
    let source = r#"#include <cstdio>
        #include <variant>
        using Either = std::variant<int, float>;
        __attribute__((noinline)) void set(Either &last, Either *all, int n) {
          for (int i = 0; i < n; i++) { last.emplace<int>(i); all[i].emplace<float>(0.5f * i); }
        }
        int main() { Either all[20]; set(all[19], all, 20); std::printf("%g\n", std::get<float>(all[19])); }"#;
    let source = shop.write("cpp", source)?;
    all_pass(LEVELS.map(|level| {
        shop.expect_output(&[&shop.compile_c(&source, level, &["-std=c++17"])?, "-lstdc++".as_ref()], "9.5\n")
    }))
}
