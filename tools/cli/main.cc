#include <CLI/CLI.hpp>

#include <cerrno>
#include <charconv>
#include <concepts>
#include <cstdio>
#include <cstring>

#include "cli/commands.h"
#include "cli/system.h"

namespace posenc::cli {
namespace {

// Apple's library has from_chars for real numbers only since macOS 26. Alone, strtod would take hexadecimal too.
std::from_chars_result read_number(const char* first, const char* last, double& number) {
  const std::string decimal(first, std::min<size_t>(std::strspn(first, "0123456789+-.eE"), last - first));
  char* end = nullptr;
  errno = 0;
  number = std::strtod(decimal.c_str(), &end);
  if (end == decimal.c_str()) return {first, std::errc::invalid_argument};
  return {first + (end - decimal.c_str()), errno == ERANGE ? std::errc::result_out_of_range : std::errc()};
}

template <std::integral Number>
std::from_chars_result read_number(const char* first, const char* last, Number& number) {
  return std::from_chars(first + (*first == '+' ? 1 : 0), last, number);
}

// Takes plain decimals only. Left alone, CLI11 reads 010 as octal, drops the comma of 10000,5 and wraps -1 around.
template <class Number>
CLI::Validator decimal() {
  const auto read = [](std::string& text) -> std::string {
    constexpr bool kWhole = std::is_integral_v<Number>;
    const char* last = text.data() + text.size();
    Number number{};
    const auto [end, error] = read_number(text.data(), last, number);
    if (error == std::errc::result_out_of_range) return "'" + text + "' is out of range";
    if (error != std::errc() || end != last) {
      return "'" + text + "' is not " +
             (!kWhole                    ? "a number such as 10000.5 or 1e6"
              : std::is_signed_v<Number> ? "a whole number in decimal digits"
                                         : "a whole number from 0 up, in decimal digits");
    }
    if constexpr (kWhole) text = std::to_string(number);
    return {};
  };
  return {read, ""};
}

// Every numeric option is added through one of these two.
template <class Number>
CLI::Option* add_number(CLI::App* command, const char* name, Number& value, const char* help) {
  return command->add_option(name, value, help)->transform(decimal<Number>())->capture_default_str();
}

template <template <class...> class Holder, class Number>
CLI::Option* add_number(CLI::App* command, const char* name, Holder<Number>& values, const char* help) {
  return command->add_option(name, values, help)->transform(decimal<Number>());
}

// A message may quote a path or an argument, whose control characters must not reach the terminal.
std::string without_controls(std::string_view message) {
  std::string shown;
  for (size_t i = 0; i < message.size(); ++i) {
    const auto byte = static_cast<unsigned char>(message[i]);
    const bool is_c1 = byte == 0xC2 && i + 1 < message.size() && (message[i + 1] & 0xE0) == 0x80;  // U+0080 to U+009F
    shown += byte < ' ' || byte == 0x7F || is_c1 ? '?' : message[i];
    if (is_c1) ++i;
  }
  return shown;
}

// CLI11 would say only that a subcommand is required.
void check_subcommand(CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) return;
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    names.append(names.empty() ? "" : ", ").append(command->get_name());
  }
  throw std::runtime_error("unknown subcommand '" + word + "'; use one of " + names);
}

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
  argv = app.ensure_utf8(argv);
  app.allow_windows_style_options(false);  // /models is a path there too
  app.set_version_flag("--version", version());
  app.require_subcommand(1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "posenc: " + without_controls(error.what()) + "\nRun with --help for more information.\n";
  });
  int code = 0;

  app.add_subcommand("info", "Print the version, the CPU and the targets")->callback([&] { code = info(); });

  VerifyRequest checks;
  CLI::App* command = app.add_subcommand("verify", "Hold every target to the scalar reference; exits with 1 on a miss");
  add_number(command, "--cases", checks.cases, "Drawn calls of each verb")->check(CLI::PositiveNumber);
  add_number(command, "--seed", checks.seed, "The first call's seed");
  command->add_flag("--exhaustive", checks.exhaustive, "Also try the sin/cos kernel on all 2^32 phases");
  command->add_flag("--json", checks.json, "Print JSON");
  command->callback([&] { code = verify(checks); });

  TableRequest table;
  const std::vector<const char*> presets = sinusoid_preset_names();
  command = app.add_subcommand("table", "Print a sinusoid table as CSV, a row for each position");
  command->add_option("--preset", table.preset)
      ->capture_default_str()
      ->check(CLI::IsMember(std::vector<std::string>(presets.begin(), presets.end())));
  add_number(command, "--dim", table.dim, "Channels");
  add_number(command, "--base", table.base, "Of the ladder of frequencies");
  CLI::Option* grid =
      add_number(command, "--grid", table.grid, "For a grid preset: the size of each axis, such as 14 14")
          ->check(CLI::Range(1, 65536));
  add_number(command, "--length", table.length, "Rows")->check(CLI::Range(int64_t{0}, kMaxPosition))->excludes(grid);
  add_number(command, "--start", table.start, "The first position")
      ->check(CLI::Range(-kMaxPosition, kMaxPosition))
      ->excludes(grid);
  command->callback([&] { code = print_table(table); });

  InspectRequest config;
  command = app.add_subcommand("inspect", "Say what positional encodings a config.json or a GGUF file describes");
  command
      ->add_option("config", config.path,
                   "A config.json, a GGUF file, a model's directory, or - for the standard input")
      ->required();
  add_number(command, "--layer", config.layer, "Only this layer");
  add_number(command, "--length", config.length, "The largest position + 1, for schedules that depend on it");
  command->add_option("--family", config.family, "Read the file as this model_type, or this GGUF architecture");
  command->add_flag("--json", config.json, "Print JSON");
  command->callback([&] { code = inspect(config); });

  app.add_subcommand("families", "List the config.json model types that inspect knows, as a Markdown table")
      ->callback([&] { code = list_families(); });

  if (argc > 1) check_subcommand(app, argv[1]);
  CLI11_PARSE(app, argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
  return code;
}

}  // namespace
}  // namespace posenc::cli

int main(int argc, char** argv) try { return posenc::cli::run(argc, argv); } catch (const std::bad_alloc&) {
  std::fputs("posenc: out of memory\n", stderr);
  return 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "posenc: %s\n", posenc::cli::without_controls(failure.what()).c_str());
  return 1;
}
