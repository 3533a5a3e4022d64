-- Sends each scanned mail to riskrace with rspamd's verdict. Install in /etc/rspamd/plugins.d/.

if confighelp then
  return
end

local http = require 'rspamd_http'
local logger = require 'rspamd_logger'
local lua_mime = require 'lua_mime'
local lua_util = require 'lua_util'
local ucl = require 'ucl'
local util = require 'rspamd_util'

local STAMP = 'X-Riskrace-Id'
local SPAM_ACTIONS = { reject = true, discard = true, quarantine = true, ['add header'] = true, ['rewrite subject'] = true }
local SCAN_TIMEOUT = 10 -- seconds, for which no mail waits
local MAX_MAIL_BYTES = 23 * 1024 * 1024 -- in base64, just under the daemon's limit on a record
local MAX_PENDING_BYTES = 64 * 1024 * 1024 -- what a hung daemon may cost each worker

local settings = lua_util.override_defaults({
  url = 'http://127.0.0.1:8750',
  add_symbol = false,
  symbol_timeout = 0.1,
}, rspamd_config:get_all_opt('riskrace') or {})

local answering = false -- whether the latest request to end succeeded
local pending_bytes = 0

local function is_wanted(task)
  return not task:get_user() and task:get_size() <= MAX_MAIL_BYTES -- a signed-in user's mail is outgoing
end

local function percent_encoded(character)
  return string.format('%%%02X', character:byte())
end

local function post(route, request)
  local query = settings.stream and '?stream=' .. settings.stream:gsub('%W', percent_encoded) or ''
  request.url = settings.url:gsub('/+$', '') .. route .. query
  request.method = 'POST'
  request.headers = { Authorization = settings.token and 'Bearer ' .. settings.token or nil }
  return http.request(request)
end

local function succeeded(route, err, code, body)
  answering = not err and code == 200
  if not answering then
    logger.warnx(rspamd_config, 'riskrace: %s failed: %s', route, err or code .. ' ' .. tostring(body):sub(1, 300))
  end
  return answering
end

local function add_symbol(task)
  if not (answering and is_wanted(task)) then
    return
  end
  post('/v1/score', {
    task = task,
    body = task:get_content(),
    mime_type = 'message/rfc822',
    timeout = settings.symbol_timeout,
    callback = function(err, code, body)
      local parser = ucl.parser()
      if succeeded('/v1/score', err, code, body) and parser:parse_string(body) then
        local answer = parser:get_object()
        -- The factor 0 cancels any configured weight: a verdict that leaned on riskrace would be no rival to it.
        task:insert_result(answer.spam and 'RISKRACE_SPAM' or 'RISKRACE_HAM', 0, string.format('%.3f', answer.score))
      end
    end,
  })
end

local function send_scan(task)
  lua_mime.modify_headers(task, { remove = { [STAMP] = 0 } }) -- any that the sender wrote
  local result, size = task:get_metric_result(), task:get_size()
  -- Deferred mail is scanned again when it returns.
  if not is_wanted(task) or result.action == 'soft reject' then
    return
  end
  if pending_bytes + size > MAX_PENDING_BYTES then
    logger.warnx(task, 'riskrace: scan not sent, as too many are unanswered')
    return
  end
  local id = util.random_hex(32)
  lua_mime.modify_headers(task, { add = { [STAMP] = { value = id, order = 1 } } })
  -- A request that names no task does not hold the mail back.
  local sent = post('/v1/scan', {
    config = rspamd_config,
    ev_base = task:get_ev_base(),
    resolver = task:get_resolver(),
    body = ucl.to_format({
      id = id,
      mail_base64 = tostring(util.encode_base64(task:get_content(), 0)),
      rivals = { rspamd = { score = result.score, spam = SPAM_ACTIONS[result.action] or false } },
    }, 'json-compact'),
    mime_type = 'application/json',
    timeout = SCAN_TIMEOUT,
    callback = function(err, code, body)
      pending_bytes, size = pending_bytes - size, 0
      succeeded('/v1/scan', err, code, body)
    end,
  })
  if sent then
    pending_bytes = pending_bytes + size
  end
end

rspamd_config:register_symbol({
  name = 'RISKRACE_SCAN',
  type = 'idempotent', -- runs once the verdict is final
  flags = 'empty,explicit_disable,ignore_passthrough',
  callback = send_scan,
})

if settings.add_symbol then
  local parent = rspamd_config:register_symbol({ name = 'RISKRACE_SCORE', type = 'postfilter', callback = add_symbol })
  for _, name in ipairs({ 'RISKRACE_SPAM', 'RISKRACE_HAM' }) do
    rspamd_config:register_symbol({ name = name, type = 'virtual', parent = parent, score = 0, group = 'riskrace' })
  end
end
