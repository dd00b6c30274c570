-- Works on the project in the current folder with Neovim's own client. An error ends the run with status 1.
-- luacheck: globals vim

local PATIENCE_MS = 90000

local function await(what, holds)
  assert(vim.wait(PATIENCE_MS, holds, 20), 'never saw ' .. what)
  io.stdout:write('saw ', what, '\n')
end

local function text_of(buffer)
  return table.concat(vim.fn.getbufline(buffer, 1, '$'), '\n')
end

local function shows(buffer, part)
  return function() return text_of(buffer):find(part, 1, true) ~= nil end
end

local function popup_shows(part)
  return function()
    local window = vim.b.lsp_floating_preview
    return window ~= nil and shows(vim.fn.winbufnr(window), part)()
  end
end

local function go_to(file, place)
  vim.cmd('fclose! | drop ' .. vim.fn.fnameescape(file))
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. place, 'c') > 0, file .. ' has no ' .. place)
end

local function type_keys(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'tx', false)
end

local function underlined()
  local spans = vim.tbl_map(function(found)
    return vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col)
  end, vim.diagnostic.get(0))
  return table.concat(spans, ' ')
end

-- The items that a command such as "references" would put in the quickfix list.
local function listed(command)
  local items
  command({ on_list = function(list) items = list.items end })
  await('a list', function() return items ~= nil end)
  return items
end

local function places(items)
  local found = vim.tbl_map(function(item)
    return ('%s:%d:%d'):format(vim.fs.basename(item.filename), item.lnum, item.col)
  end, items)
  table.sort(found)
  return table.concat(found, ' ')
end

local function expect(actual, wanted)
  assert(actual == wanted, ('wanted %s, got %s'):format(wanted, actual))
end

local is_indexed, exit_code = false, nil
vim.api.nvim_create_autocmd('LspProgress', {
  pattern = 'end',
  callback = function(event) is_indexed = is_indexed or event.data.params.token == 'backgroundIndexProgress' end,
})
vim.lsp.config('clangd', {
  cmd = { 'clangd', '--background-index', '--function-arg-placeholders', '--completion-style=detailed' },
  filetypes = { 'cpp' },
  root_markers = { 'compile_commands.json' },
  on_exit = function(code) exit_code = code end,
})
vim.lsp.enable('clangd')
vim.cmd.edit('shop.cpp')
await('the server attach', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
local client = vim.lsp.get_clients()[1]
expect(client.server_info.name, 'cofferd')

go_to('shop.cpp', 'books, 3')
type_keys('ix<Esc>')
await('the typo underlined', function() return underlined() == 'xbooks' end)
vim.lsp.buf.code_action({ context = { only = { 'quickfix' } }, apply = true })
await('the quick fix', shows('shop.cpp', '📦 */ int cost = postage(books, 3);'))
await('the underline go', function() return underlined() == '' end)

go_to('shop.cpp', 'postage')
vim.lsp.buf.hover()
await('the comment in a hover', popup_shows('What it costs to send'))

await('the index finish', function() return is_indexed end)
go_to('shop.cpp', 'postage')
expect(places(listed(vim.lsp.buf.definition)), 'parcel.cpp:2:5')
expect(
  places(listed(function(options) vim.lsp.buf.references(nil, options) end)),
  'parcel.cpp:2:5 parcel.h:7:5 quote.cpp:2:22 shop.cpp:4:42'
)

await('a semantic token', function()
  local token = (vim.lsp.semantic_tokens.get_at_pos() or {})[1]
  return token ~= nil and token.type == 'function' and token.start_col == vim.fn.col('.') - 1
end)

vim.lsp.inlay_hint.enable()
await('an inlay hint before 3', function()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(found)
    local hint = found.inlay_hint
    local after = vim.fn.getline(hint.position.line + 1):sub(hint.position.character + 1)
    return vim.inspect(hint.label):find('speed:') ~= nil and after == '3);'
  end)
end)

go_to('shop.cpp', '3);')
vim.lsp.buf.signature_help()
await('the signature', popup_shows('postage(const Parcel &parcel, int speed)'))

go_to('shop.cpp', '3);')
vim.o.completeopt = 'menuone,noinsert'
vim.lsp.completion.enable(true, client.id, 0)
vim.keymap.set('i', '<F5>', function()
  await('the completion menu', function() return vim.fn.pumvisible() == 1 end)
end)
type_keys('sbooks.zo<C-x><C-o><F5><C-y><Esc>')
await('the completed member', shows('shop.cpp', '📦 */ int cost = postage(books, books.zone);'))

go_to('shop.cpp', 'return')
type_keys('0dw')
vim.lsp.buf.format({ timeout_ms = PATIENCE_MS })
await('the formatted line', shows('shop.cpp', '\n  return cost;'))

go_to('shop.cpp', 'postage')
vim.lsp.buf.rename('fee')
await('the new name here', shows('shop.cpp', '📦 */ int cost = fee(books'))
await('the new name in a file that was closed', shows('quote.cpp', 'return fee(Parcel'))
vim.cmd('silent wall')

go_to('parcel.cpp', 'fee')
await('the server attach again', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
local other = client:request_sync('textDocument/switchSourceHeader', { uri = vim.uri_from_bufnr(0) }, PATIENCE_MS)
go_to(vim.uri_to_fname(other.result), 'struct Parcel')
await('the server attach to the header', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
expect(places(listed(vim.lsp.buf.document_symbol)), 'parcel.h:2:8 parcel.h:3:7 parcel.h:4:7 parcel.h:7:5')

client:stop()
await('the server exit', function() return exit_code ~= nil end)
expect(exit_code, 0)
assert(not table.concat(vim.fn.readfile(vim.lsp.log.get_filename())):find('stderr'), 'the server wrote to its log')
io.stdout:write('every step passed\n')
