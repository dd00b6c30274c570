static const char logo[] = {
#embed "logo.txt"
};
