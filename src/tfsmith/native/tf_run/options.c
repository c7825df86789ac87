#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "fail.h"
#include "model_file.h"

#define SEE_HELP " See --help."

enum { kProfileRepeats = 10, kMostRepeats = 10000000 };

static const char kHelp[] =
    "--input [NAME=]FILE.npy ... --out DIR [--threads N]\n"
    "\n"
    "Runs a frozen TensorFlow model, and writes DIR/<output name>.npy for each output.\n"
    "\n"
    "  --input [NAME=]FILE.npy  An input. NAME= may be left out if the model has only one\n"
    "  --bytes [NAME=]FILE      A file's contents as a string input, such as an encoded image\n"
    "  --out DIR                Where results go. It is created if need be\n"
    "  --threads N              Threads to compute with (default: one for each core)\n"
    "  --describe               Print the model's inputs and outputs as JSON, and run nothing\n"
    "  --repeat N               Run N more times and print the latency as JSON; --out is optional\n"
    "  --profile                As --repeat, by default 10, and add each op's time to the JSON\n"
    "  --version                Print TensorFlow's version\n"
    "  --help                   Print this\n"
    "\n"
    "Exit status: 0 done; 1 the work failed; 2 bad input.\n";

static const struct option kOptions[] = {
    {"input", required_argument, NULL, 'i'},   {"out", required_argument, NULL, 'o'},
    {"threads", required_argument, NULL, 't'}, {"repeat", required_argument, NULL, 'r'},
    {"describe", no_argument, NULL, 'd'},      {"version", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},          {"profile", no_argument, NULL, 'p'},
    {"bytes", required_argument, NULL, 'b'},   {0},
};

static const char* help(void) {
  return text("Usage: %s %s%s", program_name, &tfsmith_own_model ? "" : "MODEL.pb ", kHelp);
}

static int parse_count(const char* option, const char* value, int most) {
  char* end;
  const long count = strtol(value, &end, 10);
  if (*end || count < 1 || count > most) {
    fail(EXIT_BAD_INPUT, "%s takes a whole number from 1 to %d, not '%s'", option, most, value);
  }
  return (int)count;
}

static void set_model(Options* options, const char* path) {
  if (options->model || &tfsmith_own_model) {
    fail(EXIT_BAD_INPUT, "unexpected argument '%s'. Each input needs its own --input." SEE_HELP,
         path);
  }
  options->model = path;
}

Options options_parse(int argc, char** argv) {
  Options options = {.inputs = allocate((size_t)argc + 1, sizeof(Input))};
  Input* next_input = options.inputs;
  // "-" returns other arguments in order, as option 1; ":" leaves the messages to us.
  for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", kOptions, NULL)) != -1;
       at = optind) {
    switch (option) {
      case 1: set_model(&options, optarg); break;
      case 'b':
      case 'i': *next_input++ = (Input){optarg, option == 'b'}; break;
      case 'o': options.out = optarg; break;
      case 't': options.threads = parse_count("--threads", optarg, TFSMITH_MOST_THREADS); break;
      case 'r': options.repeat = parse_count("--repeat", optarg, kMostRepeats); break;
      case 'p': options.profile = true; break;
      case 'd': options.describe = true; break;
      case 'v': printf("%s, TensorFlow %s\n", program_name, TF_Version()); exit(0);
      case 'h': fputs(help(), stdout); exit(0);
      case ':': fail(EXIT_BAD_INPUT, "%s needs a value." SEE_HELP, argv[at]);
      default: fail(EXIT_BAD_INPUT, "unknown option %s." SEE_HELP, argv[at]);
    }
  }
  while (optind < argc) set_model(&options, argv[optind++]);
  if (options.profile && !options.repeat) options.repeat = kProfileRepeats;

  if (!options.model && !&tfsmith_own_model) {
    fail(EXIT_BAD_INPUT, "no model is given.\n\n%s", help());
  }
  if (options.out ? !*options.out : !options.describe && !options.repeat) {
    fail(EXIT_BAD_INPUT, "say where the results go, with --out DIR." SEE_HELP);
  }
  return options;
}
