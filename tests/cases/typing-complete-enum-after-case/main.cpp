enum class Flush { Now, Later };
void run(Flush when) {
  switch (when) {
    case Flu
  }
}
