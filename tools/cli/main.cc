#include <CLI/CLI.hpp>

#include <cstdio>

#include "cli/commands.h"
#include "cli/cpu.h"

namespace posenc::cli {
namespace {

int info() {
  std::printf("posenc %s\nCPU: %s\ntargets:\n", version(), cpu_name().c_str());
  const Result<const char*> active = active_isa();
  for (const Isa& isa : isas()) {
    std::printf("  %-11s %s\n", isa.name,
                active.ok() && active.value() == isa.name ? "in use"
                : isa.supported                           ? "available"
                                                          : "not on this CPU");
  }
  check(active.status());
  return 0;
}

int run(int argc, char** argv) {
  CLI::App app("Positional encodings for CPU inference.", "posenc");
  app.set_version_flag("--version", version());
  app.require_subcommand(1);
  int code = 0;

  app.add_subcommand("info", "Print the version, the CPU and the targets")->callback([&] { code = info(); });

  VerifyRequest checks;
  CLI::App* command = app.add_subcommand("verify", "Hold every target to the scalar reference; exits with 1 on a miss");
  command->add_option("--cases", checks.cases, "Drawn calls of each verb")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  command->add_option("--seed", checks.seed, "The first call's seed")->capture_default_str();
  command->add_flag("--exhaustive", checks.exhaustive, "Also try the sin/cos kernel on all 2^32 phases");
  command->add_flag("--json", checks.json, "Print JSON");
  command->callback([&] { code = verify(checks); });

  TableRequest table;
  const std::vector<const char*> presets = sinusoid_preset_names();
  command = app.add_subcommand("table", "Print a sinusoid table as CSV, a row for each position");
  command->add_option("--preset", table.preset)
      ->capture_default_str()
      ->check(CLI::IsMember(std::vector<std::string>(presets.begin(), presets.end())));
  command->add_option("--dim", table.dim, "Channels")->capture_default_str();
  command->add_option("--base", table.base)->capture_default_str();
  CLI::Option* grid =
      command->add_option("--grid", table.grid, "For a grid preset: the size of each axis, such as 14 14")
          ->check(CLI::Range(1, 65536));
  command->add_option("--length", table.length, "Rows")
      ->capture_default_str()
      ->check(CLI::Range(int64_t{0}, kMaxPosition))
      ->excludes(grid);
  command->add_option("--start", table.start, "The first position")
      ->capture_default_str()
      ->check(CLI::Range(-kMaxPosition, kMaxPosition))
      ->excludes(grid);
  command->callback([&] { code = print_table(table); });

  InspectRequest config;
  command = app.add_subcommand("inspect", "Say what rotary encoding a config.json describes");
  command->add_option("config", config.path, "The config.json")->required()->check(CLI::ExistingFile);
  command->add_option("--layer", config.layer, "Only this layer");
  command->add_option("--length", config.length, "The largest position + 1, for schedules that depend on it");
  command->add_option("--family", config.family, "Read the file as this model_type");
  command->add_flag("--json", config.json, "Print JSON");
  command->callback([&] { code = inspect(config); });

  app.add_subcommand("families", "List the model types that inspect knows, as a Markdown table")->callback([&] {
    code = list_families();
  });

  CLI11_PARSE(app, argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
  return code;
}

}  // namespace
}  // namespace posenc::cli

int main(int argc, char** argv) try { return posenc::cli::run(argc, argv); } catch (const std::exception& failure) {
  std::fprintf(stderr, "posenc: %s\n", failure.what());
  return 1;
}
