GREETING = "from a module beside the script"
