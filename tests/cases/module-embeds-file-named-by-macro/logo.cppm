module;
#define LOGO "my logo.txt"
export module logo;
export constexpr char logo[] = {
#embed LOGO
};
