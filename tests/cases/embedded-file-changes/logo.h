static const char logo[] = {
#embed "logo.txt"
};
#define ICON "icon.txt"
static const char icon[] = {
#embed ICON
};
